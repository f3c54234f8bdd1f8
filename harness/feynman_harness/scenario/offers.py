"""What an answer gives the client to send back later, paired between the recording and this run."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from feynman_harness.scenario.case import Case, Response
from feynman_harness.scenario.embedded import looks_generated, parts_of
from feynman_harness.scenario.keys import is_counter, is_small_number, keys_of_number, text_key
from feynman_harness.values import id_subject, instant

KEY_NAME = re.compile(r"token|jwt|cursor|csrf|xsrf|nonce|(key|slug|handle|ref|reference|etag|secret)$", re.I)
STATE_NAME = re.compile(r"(status|state|stage|phase|type|kind|role|level|result)$", re.IGNORECASE)
WRAPPERS = ("", "data", "item", "items", "result", "results", "node", "nodes", "edges", "info", "attributes")
UNCARRIED_HEADER = re.compile(
    r"date|server|vary|connection|age|via|expires|cache-control|set-cookie|transfer-encoding|alt-svc|report-to"
    r"|content-(?!location).*|access-control-.*|strict-transport-security|x-ratelimit-.*"
)
DEEPEST_TEXT = 5


class Offer(NamedTuple):
    key: str
    """Stands for the recorded value. See `keys`."""
    own: str
    """The value in this run."""
    replaces: bool
    """It is surer than an earlier offer of the same key, as an id in a list never is."""


class _Spot(NamedTuple):
    name: str
    subject: str
    """The word for the thing that an `id` here identifies."""
    is_single: bool = True
    depth: int = 0


def offers(case: Case, recorded: Response, actual: Response) -> Iterator[Offer]:
    pairing, subject = _Pairing(case), case.subject
    yield from pairing.values(recorded.body, actual.body, _Spot("", subject))
    for name, value in recorded.headers.items():
        if not UNCARRIED_HEADER.fullmatch(name):
            yield from pairing.values(
                value, actual.headers.get(name), _Spot(name.removeprefix("x-"), subject)
            )
    own_cookies = actual.cookies
    for name, value in recorded.cookies.items():
        if value and (own := own_cookies.get(name)):
            yield Offer(text_key(value), own, True)
            # A script reads the cookie decoded, and sends it back so in a header.
            yield from pairing.values(unquote(value).strip('"'), unquote(own).strip('"'), _Spot("token", ""))


class _Pairing:
    def __init__(self, case: Case) -> None:
        self._may_create = not case.is_read
        self._segments = case.path.partition("?")[0].split("/")

    def values(self, old: Any, new: Any, spot: _Spot) -> Iterator[Offer]:
        if isinstance(old, dict) and isinstance(new, dict):
            yield from self._members(old, new, spot)
        elif isinstance(old, list) and isinstance(new, list):
            inner = spot._replace(is_single=spot.is_single and len(old) == len(new) == 1)
            for before, after in _matched(old, new):
                yield from self.values(before, after, inner)
        elif type(old) in (str, int) and type(new) in (str, int) and "" not in (old, new):
            before, after = str(old), str(new)
            yield from (self._number if is_small_number(before) else self._text)(before, after, spot)

    def _members(self, old: dict[str, Any], new: dict[str, Any], spot: _Spot) -> Iterator[Offer]:
        subject = spot.subject if spot.name.lower() in WRAPPERS else spot.name
        for key in old:
            if key in new and not _is_id(key):
                yield from self.values(old[key], new[key], spot._replace(name=key, subject=subject))
        # An object that is keyed by ids is a list of things.
        old_things, new_things = (
            [{"id": key, "item": item} for key, item in side.items() if _is_id(key)] for side in (old, new)
        )
        if old_things:
            yield from self.values(old_things, new_things, spot)
            for key in old.keys() & new.keys():
                if _is_id(key):  # or it only looks like one, as `sha256` does
                    yield from self.values(old[key], new[key], spot._replace(name=key, is_single=False))

    def _number(self, old: str, new: str, spot: _Spot) -> Iterator[Offer]:
        # `POST /orders/3/lines` may answer with the order's id as well as with a line's.
        is_new = self._may_create and spot.is_single
        replaces = spot.is_single if is_counter(spot.name) else is_new and old not in self._segments
        for key in keys_of_number(old, spot.name, spot.subject, is_new):
            yield Offer(key, new, replaces)

    def _text(self, old: str, new: str, spot: _Spot) -> Iterator[Offer]:
        is_named = id_subject(spot.name) is not None or KEY_NAME.search(spot.name)
        is_time = instant(old)  # sent back as a precondition
        if is_named or looks_generated(old) or (spot.is_single and (is_time or _was_drawn(old, new, spot))):
            is_fresh = self._may_create or is_time or spot.name == "etag"
            yield Offer(text_key(old), new, bool(spot.is_single and is_fresh))
        if is_time or (old.isalpha() and len(old) < 8) or spot.depth == DEEPEST_TEXT:
            return
        old_parts = parts_of(old)
        new_parts = old_parts if new == old or not old_parts else parts_of(new)
        for label, parts in old_parts.items():
            others = new_parts.get(label, [])
            is_single = spot.is_single and len(parts) == len(others) == 1
            for before, after in zip(parts, others, strict=False):
                name = spot.name if label == ("encoded",) else before.name
                inner = _Spot(name, before.of or spot.subject, is_single, spot.depth + 1)
                yield from self.values(before.value, after.value, inner)


def _is_id(key: str) -> bool:
    return is_small_number(key) or looks_generated(key)


def _was_drawn(old: str, new: str, spot: _Spot) -> bool:
    """Whether it is a code or a name that the service drew at random, such as `QXZKPA` or `brave-otter`."""
    is_word = old.isalpha() and (old.islower() or old.istitle()) and not spot.name.lower().endswith("code")
    return (
        old != new and 4 <= len(old) <= 4096 and not (is_word or " " in old or STATE_NAME.search(spot.name))
    )


def _matched(old: list[Any], new: list[Any]) -> Iterator[tuple[Any, Any]]:
    """Pair the items that are equal, then those alike but for ids and times, then the rest in order."""
    if len(old) > 1 or len(new) > 1:
        signatures: list[Callable[[Any], Hashable]] = [repr, _likeness]
        for signature in signatures:
            waiting: dict[Hashable, deque[int]] = defaultdict(deque)
            for index, item in enumerate(new):
                waiting[signature(item)].append(index)
            unmatched, taken = [], set()
            for item in old:
                if indexes := waiting.get(signature(item)):
                    taken.add(indexes[0])
                    yield item, new[indexes.popleft()]
                else:
                    unmatched.append(item)
            old, new = unmatched, [item for index, item in enumerate(new) if index not in taken]
    yield from zip(old, new, strict=False)


def _likeness(item: Any) -> Hashable:
    if isinstance(item, dict):
        return frozenset((key, _likeness(value)) for key, value in item.items() if id_subject(key) is None)
    is_steady = isinstance(item, str) and not (looks_generated(item) or instant(item) or "/" in item)
    return item if is_steady else None
