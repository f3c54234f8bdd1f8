"""Everything that one request caused on one side."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from feynman_harness.postgres.changes import Change, by_row, net_effect
from feynman_harness.target.shadow_spec import Kind
from feynman_harness.values import TooDeep, instant, parse_json

MOST_INTERIM_VALUES = 20
JSON_NULL = "(JSON's null)"
START = "start"
"""In place of an operation: the row was there before the first request."""
TRANSIENT = "transient"
"""In place of an operation: the row was inserted and deleted again."""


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
    commits: frozenset[str] = frozenset()
    """The transactions that wrote it."""
    interim: Mapping[str, list[Any]] = {}
    """By column, the values that were committed and then overwritten."""
    seen_at: Mapping[str, float] = {}
    """By column, when its value was first seen."""

    def pattern(self, table: str, operation: str) -> str:
        """Names the sort of write, such as `db.worker:update(seen_at)`."""
        return f"db.{table}:{operation}" + (f"({', '.join(sorted(self.changed))})" if self.changed else "")


class Window(NamedTuple):
    """When a case ran, as Unix times."""

    sent: float
    answered: float
    ended: float
    """When its last effect was seen."""
    is_start: bool = False
    """It is no case, but the set-up and the boot."""


@dataclass
class Observation:
    status: int | str
    """Words in place of a number when there was no answer."""
    body: Any = ""
    headers: dict[str, Any] = field(default_factory=dict)
    writes: dict[tuple[str, str], list[Row]] = field(default_factory=dict)
    """By table and operation, in the order in which each was first written."""
    model: list[Any] = field(default_factory=list)
    callbacks: list[Any] = field(default_factory=list)
    calls: dict[str, list[Any]] = field(default_factory=dict)
    """To the other upstreams, by name."""
    window: Window | None = None
    """Without one, two times need only lie close together."""


def writes_of(changes: Iterable[Change]) -> dict[tuple[str, str], list[Row]]:
    writes: dict[tuple[str, str], list[Row]] = {}
    for change in net_effect(changes):
        writes.setdefault((change.table, change.operation), []).append(row_of(change))
    return writes


def commits_of(seen: Sequence[tuple[Change, float]]) -> dict[tuple[str, str], list[Row]]:
    """As `writes_of`, with all that a neighbour could see on the way. Each change comes with when it was seen."""
    seen_at = {id(change): moment for change, moment in seen}
    writes: dict[tuple[str, str], list[Row]] = {}
    for story in by_row(change for change, _ in seen):
        operation, row = _row_with_story(story, seen_at)
        # A store with no transactions is only sampled, so whether a short-lived row is seen there is luck.
        is_void = not row.changed if operation == "update" else operation == TRANSIENT and not row.commits
        if not is_void:
            writes.setdefault((story[0].table, operation), []).append(row)
    return writes


def row_of(change: Change) -> Row:
    before, after = _row(change.before), _row(change.after)
    if not (before and after):
        return Row(after or before)
    # By repr, since Python holds 1 equal to true.
    changed = frozenset(column for column in after if repr(before.get(column)) != repr(after[column]))
    return Row(after, changed)


def _row_with_story(story: Sequence[Change], seen_at: Mapping[int, float]) -> tuple[str, Row]:
    first, last = story[0], story[-1]
    net = Change(first.table, first.before, last.after)
    operation = net.operation if first.before or last.after else TRANSIENT
    row = row_of(first if operation == TRANSIENT else net)
    row.values.update(dict.fromkeys(last.json_nulls or (), JSON_NULL))
    commits = frozenset(change.transaction for change in story) - {""}
    if len(story) == 1 or operation == TRANSIENT:
        return operation, row._replace(commits=commits, seen_at=dict.fromkeys(row.values, seen_at[id(first)]))
    times = dict.fromkeys(row.values, seen_at[id(last)])
    interim: dict[str, list[Any]] = {}
    before = _row(first.before)
    for change, following in pairwise(story):
        values = _row(change.after) | dict.fromkeys(change.json_nulls or (), JSON_NULL)
        for column, value in values.items():
            if value == row.values.get(column):
                times[column] = min(times.get(column, math.inf), seen_at[id(change)])
            elif (
                change.transaction != following.transaction
                and (column not in before or before[column] != (None if value is JSON_NULL else value))
                and value not in interim.get(column, ())
                and not instant(str(value))
                and len(interim.get(column, ())) < MOST_INTERIM_VALUES
            ):
                interim.setdefault(column, []).append(value)
    return operation, row._replace(commits=commits, interim=interim, seen_at=times)


def _row(text: str | None) -> dict[str, Any]:
    try:
        return dict(parse_json(text)) if text else {}
    except TooDeep:
        return {"(whole row)": text}
