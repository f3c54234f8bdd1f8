"""The differences between two observations. Rows are a multiset, events a sequence, and types count."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

from feynman_harness.compare.context import Context, NotInStep
from feynman_harness.compare.noise import Noise
from feynman_harness.compare.observation import START, TRANSIENT, Difference, Observation, Row
from feynman_harness.compare.walk import Walk
from feynman_harness.values import instant


class Comparer(Walk):
    """Compares the cases of one pair of runs in turn, and remembers which of their ids are the same.

    A `learning` one is given two runs of the old variant, and adds what differs between them to `noise`.
    """

    def __init__(
        self,
        noise: Noise,
        serials: Mapping[str, str],
        *,
        learning: bool = False,
        drifts: Collection[Hashable] = (),
    ) -> None:
        super().__init__(Context(noise, learning, drifts), serials)
        self._serials_of: dict[str, list[tuple[str, str]]] = {}
        for name, source in serials.items():
            table, _, column = name.rpartition(".")
            self._serials_of.setdefault(table, []).append((column, source))
        self._tables = self._leaves.tables + ((noise.generated, noise.samples) if learning else ())
        self._sent: Any = None
        self._commits: defaultdict[str, list[tuple[str, frozenset[str]]]] = defaultdict(list)
        """For each transaction of the old side: its rows' tables, with the new side's transactions for each."""

    @property
    def chancy(self) -> set[str]:
        """The places with a difference that more runs of the old variant might explain."""
        return self._context.chancy

    def drifts(self) -> set[Hashable]:
        """Where values were let through that are too many for bad luck. A comparer that is told reports them."""
        return self._context.drifts()

    def compare(
        self, old: Observation, new: Observation, route: str = "", sent: Any = None, path: str = ""
    ) -> list[Difference]:
        """`sent` is the request's body: an id that the client chose is not one that was generated."""
        context = self._context
        context.case += 1
        context.route, context.path, context.is_quick = route, path, True
        self._found, self._sent = [], sent
        self._leaves.begin(old.window, new.window)
        try:
            self._observation(old, new)
        except NotInStep:
            for table in self._tables:
                table.take_back()
            context.take_back()
            context.is_quick = False
            self._observation(old, new)
        for table in self._tables:
            table.keep()
        context.keep()
        return self._found

    def _observation(self, old: Observation, new: Observation) -> None:
        self._commits.clear()
        # Rows come first: they say which serial numbers stand for each other.
        self._unpaired = set() if self._context.is_quick else self._new_serials(old, new)
        groups = list(old.writes | new.writes)
        while groups:
            waiting = [group for group in groups if not self._rows(*group, old, new, may_wait=True)]
            if len(waiting) == len(groups):  # one free choice, which may tell the other tables' rows apart
                self._rows(*waiting.pop(0), old, new, may_wait=False)
            groups = waiting
        self._context.rows, self._context.parents = None, ({}, {})
        for rows in self._commits.values():
            self._transaction(rows)
        if old.status != new.status:
            self._report("response.status", "value", old.status, new.status)
        if (
            old.status == new.status or str(old.status)[0] == str(new.status)[0]
        ):  # an error's body says nothing about a success's
            self._value(old.headers, new.headers, "response.headers", "")
            self._value(old.body, new.body, "response.body", "")
        if old.model or new.model:
            self._value(old.model, new.model, "model", "")
        if old.callbacks or new.callbacks:
            self._value(old.callbacks, new.callbacks, "callbacks", "")
        for name in old.calls | new.calls:
            self._value(old.calls.get(name, []), new.calls.get(name, []), f"calls.{name}", "")

    def _new_serials(self, old: Observation, new: Observation) -> set[tuple[str, bool, int]]:
        return {
            (source, is_old, number)
            for side, is_old in ((old, True), (new, False))
            for (table, operation), rows in side.writes.items()
            for column, source in self._serials_of.get(table, ())
            if source == f"{table}.{column}"
            for row in rows
            if type(number := row.values.get(column)) is int and self._is_new(operation, column, number)
        }

    def _is_new(self, operation: str, column: str, number: int) -> bool:
        was_sent = isinstance(self._sent, dict) and self._sent.get(column) == number
        return operation in ("insert", TRANSIENT) and not was_sent

    def _serial(self, name: str, source: str, operation: str, old: int, new: int) -> None:
        """Two new rows are paired by whichever comes first: the rows themselves, or two that refer to them."""
        both = {(source, True, old), (source, False, new)}
        if self._context.is_quick:
            is_free = source == name and self._is_new(operation, name.rpartition(".")[2], old)
        else:
            is_free = both <= self._unpaired
        # Processes that register as they start do so in any order.
        may_vary = source == name and operation == START and old != new
        if is_free or (may_vary and self._is_timing(f"db.{name}:{START}")):
            self._leaves.pair_serial(source, old, new)
            self._unpaired -= both
        elif self._leaves.serial(source, old) != new or both & self._unpaired:
            self._report(f"db.{name}", "reference", old, new)

    def _rows(
        self, table: str, operation: str, first: Observation, second: Observation, may_wait: bool
    ) -> bool:
        """False if the rows are best left until other tables have paired the ids in them."""
        old, new = first.writes.get((table, operation), []), second.writes.get((table, operation), [])
        if heartbeats := self._noise.heartbeats:
            old, new = (
                [row for row in rows if not heartbeats.covers(table, operation, row)] for rows in (old, new)
            )
        if len(old) == len(new) and (self._context.is_quick or len(old) <= 1):
            for a, b in zip(old, new, strict=True):
                self._row(table, operation, a, b)
            return True
        old_values, new_values = [row.values for row in old], [row.values for row in new]
        place = f"db.{table}"
        matching = self._match(old_values, new_values, place)
        if matching.is_ambiguous and may_wait:
            return False
        for i, j in matching.pairs:
            self._row(table, operation, old[i], new[j])
        where = f"{place}:{operation}"
        if operation != TRANSIENT or len(old) == len(new) or not self._is_timing(where):
            self._report_unmatched(where, matching, old_values, new_values)
        return True

    def _row(self, table: str, operation: str, old: Row, new: Row) -> None:
        a, b, place = old.values, new.values, f"db.{table}"
        self._context.rows = len(place) + 1, old, new
        for column, source in self._serials_of.get(table, ()):
            if type(a.get(column)) is int and type(b.get(column)) is int:
                self._serial(f"{table}.{column}", source, operation, a[column], b[column])
                a, b = {**a, column: None}, {**b, column: None}
        if operation == START and (beating := self._noise.heartbeats.columns(table)):
            a, b = ({**values, **dict.fromkeys(beating)} for values in (a, b))
        before = len(self._found)
        self._object(a, b, place)
        for commit in old.commits if new.commits else ():
            self._commits[commit].append((table, new.commits))
        if old.changed == new.changed and old.interim == new.interim:
            return
        told = {difference.where for difference in self._found[before:]}
        alike = [column for column in a if column in b and f"{place}.{column}" not in told]
        # A forgotten `updated_at` can lie as close to the right time as noise does.
        for column in sorted((old.changed ^ new.changed).intersection(alike)):
            times = [instant(str(row.get(column))) for row in (a, b)]
            if all(moment and moment.precise for moment in times):
                self._report(f"{place}.{column}", "value", a[column], b[column])
        self._interim(table, *({c: row.interim.get(c, []) for c in alike} for row in (old, new)))

    def _interim(self, table: str, old: Mapping[str, list[Any]], new: Mapping[str, list[Any]]) -> None:
        """States on the way. One that is gone matters if it is a word, and is otherwise a merged transaction."""
        gained, lost = {}, {}
        for column in old:
            a, b, place = old[column], new[column], f"db.{table}.{column}:interim"
            if len(a) == len(b):
                self._value(a, b, place, column, inner=place)
            elif self._is_timing(place):
                continue
            elif len(a) < len(b):
                gained[column] = [value for value in b if value not in a]
            elif words := [value for value in a if isinstance(value, str) and value not in b]:
                lost[column] = words
        if gained:
            self._report(f"db.{table}:interim", "added", None, gained)
        if lost:
            self._report(f"db.{table}:interim", "removed", lost, None)
        self._context.chancy.add(f"db.{table}:interim")

    def _transaction(self, rows: Sequence[tuple[str, frozenset[str]]]) -> None:
        """Rows that the old side committed together must not be committed apart."""
        if frozenset.intersection(*[commits for _, commits in rows]):
            return
        tables = sorted({table for table, _ in rows})
        where = f"db.{tables[0]}:transaction"
        parts: dict[frozenset[str], set[str]] = {}
        for table, commits in rows:
            parts.setdefault(commits, set()).add(table)
        # A worker may take two jobs in one transaction or in two, as they happen to arrive.
        if not self._is_timing(self._context.scope(f"{where} {' '.join(tables)}")):
            self._context.chancy.add(where)
            self._report(where, "split", [tables], [sorted(part) for part in parts.values()])

    def _is_timing(self, place: str) -> bool:
        if self._context.learning:
            self._context.need_matching()
            self._noise.note(place, "timing")
        return (place, "timing") in self._noise.places
