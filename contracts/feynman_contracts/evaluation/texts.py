"""Long texts in which any cut shows, and comparisons that describe a cut in one sentence."""

from collections.abc import Mapping
from itertools import count
from typing import Any

SHOWN = 80


def text_of(length: int, start: str, word: str = "光合作用释放氧气") -> str:
    """Exactly `length` characters. Its words are numbered, so that no part of it can stand in for another."""
    parts, size, numbers = [start], len(start), count()
    while size < length:
        parts.append(f" {next(numbers)}{word}")
        size += len(parts[-1])
    return "".join(parts)[: length - 1] + "。"


def assert_whole(place: str, found: Any, sent: Any) -> None:
    """`found` equals `sent`, except that a mapping may have more keys."""
    __tracebackhide__ = True
    if isinstance(sent, Mapping) and isinstance(found, Mapping):
        for key in sent:
            assert_whole(f"`{key}` in {place}", found.get(key), sent[key])
    elif isinstance(sent, list) and isinstance(found, list):
        if len(found) != len(sent):
            raise AssertionError(f"Expected {len(sent)} items for {place}, got {len(found)}")
        for found_item, sent_item in zip(found, sent, strict=True):
            assert_whole(f"an item of {place}", found_item, sent_item)
    elif found != sent and isinstance(sent, str) and isinstance(found, str):
        raise AssertionError(
            f"Expected the {len(sent)} characters that were sent for {place}, got {len(found)},"
            f" of which the first {_agreeing(found, sent)} are right"
        )
    elif found != sent:
        raise AssertionError(f"Expected {sent!r:.{SHOWN}} for {place}, got {found!r:.{SHOWN}}")


def assert_holds(place: str, found: str, sent: Mapping[str, str]) -> None:
    """`found` holds each of the named texts whole."""
    __tracebackhide__ = True
    for name, text in sent.items():
        if text not in found:
            start = found.find(text[:SHOWN])
            got = _agreeing(found[start:], text) if start >= 0 else f"fewer than {SHOWN}"
            raise AssertionError(f"Expected all {len(text)} characters of {name} in {place}, got {got}")


def _agreeing(one: str, other: str) -> int:
    """How many characters they share from the start."""
    differences = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))
