"""Writes that a service makes with no request behind them."""

from collections.abc import Mapping, Sequence
from typing import Any

from feynman_harness.compare.observation import Row
from feynman_harness.values import instant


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
        marks = self.get(row.pattern(table, operation))
        return marks is not None and all(row.values.get(column) == value for column, value in marks.items())
