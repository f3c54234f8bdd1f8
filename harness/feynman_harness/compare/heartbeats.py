"""Writes that a service makes with no request behind them."""

from collections.abc import Iterable, Mapping
from typing import Any

from feynman_harness.compare.observation import START, TRANSIENT, Row, row_of
from feynman_harness.postgres.changes import Change
from feynman_harness.values import instant


def is_touch(row: Row) -> bool:
    """Whether an update does no more than set times, as most heartbeats do."""
    return bool(row.changed) and all(instant(str(row.values[column])) for column in row.changed)


class Heartbeats(dict[str, dict[str, Any]]):
    """By pattern, the values that all such rows have: a `tick` must not hide the other rows of its table."""

    def learn(self, changes: Iterable[Change]) -> None:
        for change in changes:
            row = row_of(change)
            steady = {
                column: value
                for column, value in row.values.items()
                if column not in row.changed and not instant(str(value))
            }
            self.add(row.pattern(change.table, change.operation), steady)

    def add(self, pattern: str, values: Mapping[str, Any]) -> None:
        known = self.get(pattern, values)
        self[pattern] = {column: value for column, value in known.items() if values.get(column) == value}

    def covers(self, table: str, operation: str, row: Row) -> bool:
        marks = self.get(row.pattern(table, "insert" if operation in (START, TRANSIENT) else operation))
        return marks is not None and all(row.values.get(column) == value for column, value in marks.items())

    def columns(self, table: str) -> set[str]:
        """The columns of a table that heartbeats update."""
        start = f"db.{table}:update("
        return {name for p in self if p.startswith(start) for name in p[len(start) : -1].split(", ")}
