"""Writes that a service makes with no request behind them."""

from collections.abc import Mapping, Sequence
from typing import Any

from feynman_harness.compare.observation import START, TRANSIENT, Row
from feynman_harness.values import instant


def is_touch(row: Row) -> bool:
    """Whether an update does no more than set times, as most heartbeats do."""
    return bool(row.changed) and all(instant(str(row.values[column])) for column in row.changed)


class Heartbeats(dict[str, dict[str, Any]]):
    """By pattern, the values that all such rows have: a `tick` must not hide the other rows of its table."""

    def add(self, pattern: str, samples: Sequence[Mapping[str, Any]] = ()) -> None:
        first = samples[0] if samples else {}
        self[pattern] = {
            column: value
            for column, value in first.items()
            if all(sample.get(column) == value for sample in samples) and not instant(str(value))
        }

    def covers(self, table: str, operation: str, row: Row) -> bool:
        marks = self.get(row.pattern(table, "insert" if operation in (START, TRANSIENT) else operation))
        return marks is not None and all(row.values.get(column) == value for column, value in marks.items())

    def columns(self, table: str) -> set[str]:
        """The columns of a table that heartbeats update."""
        start = f"db.{table}:update("
        return {name for p in self if p.startswith(start) for name in p[len(start) : -1].split(", ")}
