"""Finding known values in text, in a time that does not grow with their number."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import quote, quote_plus, unquote_plus

SHORTEST = 6
"""A shorter value would turn up by chance, as part of an ordinary id or word."""
LONGEST_WORD = 12
"""A value up to this length must stand alone: the password `postgres` is not in `postgresql`."""
# Libraries cut long text before we see it, as pytest does in `'abcdefgh...uvwxyz'`.
BEFORE_CUT = re.compile(r"(?<![\w+/-])[\w+/-]{8,}+(?=…|\.\.\.|$)", re.ASCII | re.MULTILINE)
AFTER_CUT = re.compile(r"(?:(?<=…)|(?<=\.\.\.))[\w+/-]{8,}", re.ASCII)
ESCAPE = re.compile(r"(\\[nrt]|%[\dA-F]{2})$")


class KnownValues:
    def __init__(self) -> None:
        self._value_by_spelling: dict[str, str] = {}
        self._lengths_by_head: dict[str, set[int]] = defaultdict(set)
        self._by_ends: dict[str, list[str]] = defaultdict(list)

    def add(self, value: str) -> bool:
        """Remember the value as JSON and URLs would spell it too. Returns whether it is new."""
        if len(value) < SHORTEST or value in self._value_by_spelling:
            return False
        for spelling in _spellings(value):
            self._value_by_spelling.setdefault(spelling, value)
            self._lengths_by_head[spelling[:SHORTEST]].add(len(spelling))
        for end in {value[:8], value[-8:]}:
            self._by_ends[end].append(value)
        return True

    def meaning(self, spelling: str) -> str:
        return self._value_by_spelling.get(spelling, spelling)

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        heads = self._lengths_by_head
        for start in [i for i in range(len(text) - SHORTEST + 1) if text[i : i + SHORTEST] in heads]:
            for length in tuple(heads[text[start : start + SHORTEST]]):
                end = start + length
                is_known = end <= len(text) and text[start:end] in self._value_by_spelling
                if is_known and (length > LONGEST_WORD or _stands_alone(text, start, end)):
                    yield start, end
        for piece in BEFORE_CUT.finditer(text):
            is_cut = piece.end() < len(text) and text[piece.end()] != "\n"
            if (is_cut or len(piece[0]) > LONGEST_WORD) and any(
                value.startswith(piece[0]) for value in self._by_ends.get(piece[0][:8], ())
            ):
                yield piece.span()
        for piece in AFTER_CUT.finditer(text):
            if any(value.endswith(piece[0]) for value in self._by_ends.get(piece[0][-8:], ())):
                yield piece.span()


def _spellings(value: str) -> set[str]:
    plain = {value, unquote_plus(value)} if "%" in value else {value}
    escaped = {json.dumps(text, ensure_ascii=ascii)[1:-1] for text in plain for ascii in (True, False)}
    encoded = {encode(value, safe="", errors="replace") for encode in (quote, quote_plus)}
    return {text for text in plain | escaped | encoded if len(text) >= SHORTEST}


def _stands_alone(text: str, start: int, end: int) -> bool:
    """A word or a number may be part of a longer one. A mix such as `hunter2` is the secret wherever it is."""
    value, before, after = (
        text[start:end],
        ESCAPE.sub(" ", text[max(0, start - 3) : start]),
        text[end : end + 1],
    )
    if not (value.isalpha() or value.isdigit()):
        return True
    return not any(side.isascii() and (side.isalnum() or side == "_") for side in (before[-1:], after))
