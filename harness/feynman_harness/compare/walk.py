"""Two JSON values walked side by side, down to the strings and numbers that differ."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

import orjson

from feynman_harness.compare.context import Context
from feynman_harness.compare.leaves import ValueJudge
from feynman_harness.compare.matching import Features, Matching, match
from feynman_harness.compare.observation import Difference
from feynman_harness.compare.order import order_agrees
from feynman_harness.compare.tokens import ENCODED_JSON, WORD, decoded
from feynman_harness.target.shadow_spec import Kind
from feynman_harness.values import instant

NUMBERS = (int, float, Decimal)
MAY_NAME_ROWS = (dict, list, int)
ABSENT: Any = object()


class Walk:
    def __init__(self, context: Context, serials: Mapping[str, str]) -> None:
        self._context = context
        self._noise = context.noise
        self._serials = serials
        self._leaves = ValueJudge(context)
        self._found: list[Difference] = []
        self._unpaired: set[tuple[str, bool, int]] = set()
        """The new rows' serial numbers that have no partner yet, each after its column and whether it is old."""

    def _value(self, old: Any, new: Any, place: str, name: str, inner: str = "") -> None:
        sort, kind = type(old), None
        if sort is str and type(new) is str:
            if old != new:
                self._text(old, new, place)
        elif sort in NUMBERS and type(new) in NUMBERS:
            kind = self._leaves.number(old, new, place, name)
        elif sort is not type(new):
            kind = "type"
        elif sort is dict or sort is list:
            if old == new and not self._leaves.renumbered and _same_types(old, new):
                return
            parents = self._context.parents
            if sort is dict:
                self._object(old, new, place)
            else:
                self._list(old, new, place, name, inner or f"{place}[]")
            self._context.parents = parents
        elif old != new:
            kind = "value"
        if kind and not self._was_seen_in_old(old, new, place):
            self._report(place, kind, old, new)

    def _text(self, old: str, new: str, place: str) -> None:
        if "eyJ" in old and self._encoded(old, new, place):
            return
        if (kind := self._leaves.text(old, new, place)) and not self._was_seen_in_old(old, new, place):
            self._report(place, kind, old, new)

    def _was_seen_in_old(self, old: Any, new: Any, place: str) -> bool:
        """Whether another old run had the very same in this case, as `done` for `pending` in a race."""
        self._context.need_matching()
        key = self._context.key(place, hash(repr((old, new))))
        if not self._context.learning:
            return self._noise.samples.get(key) is not None
        self._noise.samples.put(key, "seen")
        self._noise.note(self._context.scope(place), "word")
        return False

    def _encoded(self, old: str, new: str, place: str) -> bool:
        """Compare the JWTs in two texts by their claims. False if they do not both hold such."""
        old_parts, new_parts = ENCODED_JSON.split(old), ENCODED_JSON.split(new)
        olds, news = list(map(decoded, old_parts[1::2])), list(map(decoded, new_parts[1::2]))
        if not (olds and len(olds) == len(news) and all(olds) and all(news)):
            return False
        self._value("…".join(old_parts[::2]), "…".join(new_parts[::2]), place, "")
        for token, a, b in zip(old_parts[1::2], olds, news, strict=True):
            assert a is not None
            assert b is not None
            signatures = a.pop("signature"), b.pop("signature")
            self._value(a, b, place, "")
            if self._context.learning:
                self._noise.generated.put(token, "yes")
            elif len(signatures[0]) != len(signatures[1]):
                self._report(f"{place}.signature", "format", *signatures)
            elif a == b and signatures[0] != signatures[1] and not self._noise.generated.get(token):
                self._report(f"{place}.signature", "value", *signatures)  # another key
        return True

    def _object(self, old: dict[str, Any], new: dict[str, Any], place: str) -> None:
        self._context.parents = old, new
        is_renumbered, paired = self._leaves.renumbered, self._leaves.pairs.peek
        is_alike = len(old) == len(new)
        for key, a in old.items():
            b = new.get(key, ABSENT)
            sort = type(a)
            if sort is str and type(b) is str:
                if a != b and paired(a) != b:
                    self._text(a, b, f"{place}.{key}")
            elif b is ABSENT:
                is_alike = False
            elif (
                a != b
                or sort is not type(b)
                or (is_renumbered and sort in MAY_NAME_ROWS)
                or ((sort is dict or sort is list) and not _same_types(a, b))
            ):
                self._value(a, b, f"{place}.{key}", key)
        if not is_alike:
            self._other_keys(old, new, place)

    def _other_keys(self, old: dict[str, Any], new: dict[str, Any], place: str) -> None:
        added = [key for key in new if key not in old]
        for key in [key for key in old if key not in new]:
            # The keys themselves may be generated ids.
            paired = self._leaves.pairs.get(key)
            other = paired if paired in added else next(iter(added), None)
            if other is not None and not self._leaves.text(key, other, f"{place} (keys)"):
                added.remove(other)
                self._value(old[key], new[other], f"{place}.*", "")
            else:
                self._report(f"{place}.{key}", "removed", old[key], None)
        for key in added:
            self._report(f"{place}.{key}", "added", None, new[key])

    def _list(self, old: list[Any], new: list[Any], place: str, name: str, inner: str) -> None:
        if len(old) == len(new) and (self._context.is_quick or len(old) == 1):
            for a, b in zip(old, new, strict=True):
                self._value(a, b, inner, name)
            return
        matching = self._match(old, new, inner)
        for i, j in matching.pairs:
            self._value(old[i], new[j], inner, name)
        self._report_unmatched(place, matching, old, new)
        if not (matching.is_in_order or order_agrees(self._context, old, new, matching, place)):
            self._report(place, "order", old, new)

    def _match(self, old: Sequence[Any], new: Sequence[Any], place: str) -> Matching:
        self._context.need_matching()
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
            if type(value) is int and (source, is_old, value) not in self._unpaired:
                yield place, self._leaves.serial(source, value) if is_old else value
        elif is_old and type(value) is int and (paired := self._leaves.pairs.get(f"#{value}")):
            yield place, paired.removeprefix("#")
        elif (self._context.scope(place), "number") not in self._noise.places:
            yield place, repr(value)

    def _report_unmatched(
        self, where: str, matching: Matching, old: Sequence[Any], new: Sequence[Any]
    ) -> None:
        for i in matching.removed:
            self._report(where, "removed", old[i], None)
        for j in matching.added:
            self._report(where, "added", None, new[j])

    def _report(self, where: str, kind: Kind, old: Any, new: Any) -> None:
        self._context.need_matching()
        self._found.append(Difference(where, kind, old, new))


def _same_types(old: Any, new: Any) -> bool:
    """For equal values. Python holds 1, 1.0 and true equal, and their JSON is not."""
    try:
        return not old or orjson.dumps(old) == orjson.dumps(new)
    except TypeError:  # a number beyond 64 bits, or half a surrogate pair
        return False
