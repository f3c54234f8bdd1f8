"""The differences between two observations. Rows are a multiset, events a sequence, and types count."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

import orjson

from feynman_harness.compare.heartbeats import Heartbeats
from feynman_harness.compare.leaves import WORD, Leaves
from feynman_harness.compare.matching import Features, Matching, match
from feynman_harness.compare.noise import Noise
from feynman_harness.compare.observation import Difference, Observation, Row
from feynman_harness.target.shadow_spec import Kind
from feynman_harness.values import instant

NUMBERS = (int, float, Decimal)


class _NotInStep(Exception):
    """The quick walk, which pairs everything by position, has met a difference."""


class Comparer:
    """Compares the cases of one pair of sides in turn, and remembers which of their ids are the same."""

    def __init__(self, noise: Noise, serials: Mapping[str, str], *, learning: bool = False) -> None:
        self._serials = serials
        self._serials_of: dict[str, list[tuple[str, str]]] = {}
        for name, source in serials.items():
            table, _, column = name.rpartition(".")
            self._serials_of.setdefault(table, []).append((column, source))
        self._noise = noise
        self._learning = learning
        self._leaves = Leaves(noise, learning=learning)
        self._found: list[Difference] = []
        self._quick = False
        self._route = ""
        self._sent: Any = None

    def compare(
        self, old: Observation, new: Observation, route: str = "", sent: Any = None
    ) -> list[Difference]:
        """`sent` is the request's body: an id that the client chose is not one that was generated."""
        self._found, self._route, self._sent = [], route, sent
        # Learning forgives so much that pairing by position would turn shuffled rows into noise.
        self._quick = not self._learning
        try:
            self._observation(old, new)
        except _NotInStep:
            self._leaves.pairs.take_back()
            self._quick = False
            self._observation(old, new)
        self._leaves.pairs.keep()
        self._noise.generated.keep()
        return self._found

    def _observation(self, old: Observation, new: Observation) -> None:
        # Rows come first: they say which serial numbers stand for each other.
        groups = [*old.writes, *(group for group in new.writes if group not in old.writes)]
        for may_wait in (True, False):
            groups = [
                group
                for group in groups
                if not self._rows(*group, old.writes.get(group, ()), new.writes.get(group, ()), may_wait)
            ]
        if old.status != new.status:
            self._report("response.status", "value", old.status, new.status)
        if str(old.status)[0] == str(new.status)[0]:  # an error's body says nothing about a success's
            self._value(old.headers, new.headers, "response.headers", "")
            self._value(old.body, new.body, "response.body", "")
        self._value(old.model, new.model, "model", "")
        self._value(old.callbacks, new.callbacks, "callbacks", "")

    def _rows(
        self, table: str, operation: str, old: Sequence[Row], new: Sequence[Row], may_wait: bool
    ) -> bool:
        """False if the rows are best left until other tables have paired the ids in them."""
        place = f"db.{table}"
        if self._learning or self._noise.heartbeats:
            old, new = self._without_heartbeats(table, operation, old, new)
        if len(old) == len(new) and (self._quick or len(old) <= 1):
            for a, b in zip(old, new, strict=True):
                self._row(table, operation, a, b)
            return True
        old_values, new_values = [row.values for row in old], [row.values for row in new]
        matching = self._match(old_values, new_values, place)
        if matching.is_ambiguous and may_wait:
            return False
        for i, j in matching.pairs:
            self._row(table, operation, old[i], new[j])
        self._report_unmatched(f"{place}:{operation}", matching, old_values, new_values)
        return True

    def _without_heartbeats(self, table: str, operation: str, *sides: Sequence[Row]) -> list[list[Row]]:
        if self._learning:
            old, new = (Counter(r.pattern(table, operation) for r in rows if r.is_touch) for rows in sides)
            self._noise.note_heartbeats(Heartbeats({pattern: {} for pattern in (old - new) + (new - old)}))
        covers = self._noise.heartbeats.covers
        return [[row for row in rows if not covers(table, operation, row)] for rows in sides]

    def _row(self, table: str, operation: str, old: Row, new: Row) -> None:
        a, b = old.values, new.values
        for column, source in self._serials_of.get(table, ()):
            name, number = f"{table}.{column}", a.get(column)
            if type(number) is int and type(b.get(column)) is int:
                was_sent = isinstance(self._sent, dict) and self._sent.get(column) == number
                if source == name and operation == "insert" and not was_sent:
                    self._leaves.pair_serial(source, number, b[column])
                elif self._leaves.serial(source, number) != b[column]:
                    self._report(f"db.{name}", "reference", number, b[column])
                a, b = {**a, column: None}, {**b, column: None}
        before = len(self._found)
        self._object(a, b, f"db.{table}")
        # A forgotten `updated_at` can lie as close to the right time as noise does.
        for column in sorted(old.changed ^ new.changed) if old.changed and len(self._found) == before else ():
            times = [instant(str(row.get(column))) for row in (a, b)]
            if all(moment and moment.precise for moment in times):
                self._report(f"db.{table}.{column}", "value", a[column], b[column])

    def _value(self, old: Any, new: Any, place: str, name: str) -> None:
        sort, kind = type(old), None
        if sort is str and type(new) is str:
            kind = None if old == new else self._leaves.text(old, new, self._scoped(place))
        elif sort in NUMBERS and type(new) in NUMBERS:
            kind = self._leaves.number(old, new, self._scoped(place), name)
        elif sort is not type(new):
            kind = "type"
        elif sort is dict or sort is list:
            if old == new and not self._leaves.renumbered and _same_types(old, new):
                return
            if sort is dict:
                self._object(old, new, place)
            else:
                self._list(old, new, place, name)
        elif old != new:
            kind = "value"
        if kind:
            self._report(place, kind, old, new)

    def _object(self, old: dict[str, Any], new: dict[str, Any], place: str) -> None:
        is_renumbered = self._leaves.renumbered
        removed = []
        for key, a in old.items():
            if key not in new:
                removed.append(key)
                continue
            b = new[key]
            sort = type(a)
            if (
                sort is dict
                or sort is list
                or a != b
                or sort is not type(b)
                or (is_renumbered and sort is int)
            ):
                self._value(a, b, f"{place}.{key}", key)
        if not removed and len(old) == len(new):
            return
        added = [key for key in new if key not in old]
        for key in removed:
            # The keys themselves may be generated ids.
            paired = self._leaves.pairs.get(key)
            other = paired if paired in added else next(iter(added), None)
            if other is not None and not self._leaves.text(key, other, self._scoped(f"{place} (keys)")):
                added.remove(other)
                self._value(old[key], new[other], f"{place}.*", "")
            else:
                self._report(f"{place}.{key}", "removed", old[key], None)
        for key in added:
            self._report(f"{place}.{key}", "added", None, new[key])

    def _list(self, old: list[Any], new: list[Any], place: str, name: str) -> None:
        inner = f"{place}[]"
        if len(old) == len(new) and (self._quick or len(old) == 1):
            for a, b in zip(old, new, strict=True):
                self._value(a, b, inner, name)
            return
        matching = self._match(old, new, inner)
        for i, j in matching.pairs:
            self._value(old[i], new[j], inner, name)
        self._report_unmatched(place, matching, old, new)
        if not matching.is_in_order:
            scope = f"{self._route} {place}"
            if self._learning:
                self._noise.note(scope, "order")
            elif (scope, "order") not in self._noise.places:
                self._report(place, "order", old, new)

    def _match(self, old: Sequence[Any], new: Sequence[Any], place: str) -> Matching:
        if self._quick:
            raise _NotInStep
        sides: list[list[Features]] = [
            [frozenset(self._features(item, place, is_old)) for item in items]
            for items, is_old in ((old, True), (new, False))
        ]
        return match(*sides)

    def _features(self, value: Any, place: str, is_old: bool) -> Iterator[Hashable]:
        """What identifies an item, in the new side's ids, less what would agree only by chance."""
        if isinstance(value, dict):
            for key, item in value.items():
                yield from self._features(item, f"{place}.{key}", is_old)
        elif isinstance(value, list):
            for item in value:
                yield from self._features(item, f"{place}[]", is_old)
        elif isinstance(value, str):
            if not instant(value):
                yield place, value
                for word in WORD.findall(value[:2000]):
                    yield place, (is_old and self._leaves.pairs.get(word)) or word
        elif source := self._serials.get(place.removeprefix("db.")):
            if f"db.{source}" != place and type(value) is int:
                yield place, self._leaves.serial(source, value) if is_old else value
        elif (self._scoped(place), "number") not in self._noise.places:
            yield place, repr(value)

    def _report_unmatched(
        self, where: str, matching: Matching, old: Sequence[Any], new: Sequence[Any]
    ) -> None:
        for i in matching.removed:
            self._report(where, "removed", old[i], None)
        for j in matching.added:
            self._report(where, "added", None, new[j])

    def _report(self, where: str, kind: Kind, old: Any, new: Any) -> None:
        if self._quick:
            raise _NotInStep
        self._found.append(Difference(where, kind, old, new))

    def _scoped(self, place: str) -> str:
        """Noise in one route's response excuses nothing in another's."""
        return f"{self._route} {place}" if place[0] == "r" else place


def _same_types(old: Any, new: Any) -> bool:
    """For equal values. Python holds 1, 1.0 and true equal, and their JSON is not."""
    try:
        return orjson.dumps(old) == orjson.dumps(new)
    except TypeError:  # a number beyond 64 bits, or half a surrogate pair
        return False
