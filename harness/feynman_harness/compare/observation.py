"""Everything that one request caused on one side."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from feynman_harness.postgres.changes import Change, net_effect
from feynman_harness.target.shadow_spec import Kind
from feynman_harness.values import TooDeep, instant, parse_json


class Difference(NamedTuple):
    where: str
    """Such as `response.body.items[].total`, `db.orders:insert`, `db.orders.total`, `model` or `callbacks`."""
    kind: Kind
    old: Any
    new: Any


class Row(NamedTuple):
    values: dict[str, Any]
    changed: frozenset[str] = frozenset()
    """The columns that an update altered."""
    is_touch: bool = False
    """An update that only moves times on, as a heartbeat does."""

    def pattern(self, table: str, operation: str) -> str:
        """Names the sort of write, such as `db.worker:update(seen_at)`."""
        return f"db.{table}:{operation}" + (f"({', '.join(sorted(self.changed))})" if self.changed else "")


@dataclass
class Observation:
    status: int | str
    """Words in place of a number when there was no answer."""
    body: Any = ""
    headers: dict[str, str] = field(default_factory=dict)
    writes: dict[tuple[str, str], list[Row]] = field(default_factory=dict)
    """By table and operation, in the order in which each was first written."""
    model: list[Any] = field(default_factory=list)
    callbacks: list[Any] = field(default_factory=list)


def writes_of(changes: Iterable[Change]) -> dict[tuple[str, str], list[Row]]:
    writes: dict[tuple[str, str], list[Row]] = {}
    for change in net_effect(changes):
        writes.setdefault((change.table, change.operation), []).append(row_of(change))
    return writes


def row_of(change: Change) -> Row:
    before, after = _row(change.before), _row(change.after)
    if not (before and after):
        return Row(after or before)
    # By repr, since Python holds 1 equal to true.
    changed = frozenset(column for column in after if repr(before.get(column)) != repr(after[column]))
    is_touch = all(instant(str(row.get(column))) for column in changed for row in (before, after))
    return Row(after, changed, is_touch)


def _row(text: str | None) -> dict[str, Any]:
    try:
        return dict(parse_json(text)) if text else {}
    except TooDeep:
        return {"(whole row)": text}
