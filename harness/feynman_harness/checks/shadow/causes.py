"""Differences grouped by cause, each with a count and its smallest example, and the expected ones set apart."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from feynman_harness.checks.shadow.start import THE_START
from feynman_harness.compare.observation import Difference
from feynman_harness.scenario.case import Case
from feynman_harness.target.shadow_spec import Expected

MOST_CAUSES = 300
ELSEWHERE = "(other places)"

Outcome = Literal["same", "expected", "different"]


@dataclass
class Cause:
    where: list[str]
    expected: int | None
    """The index of the expected difference that it is."""
    case: Case
    example: Difference
    size: int
    cases: int = 0
    last_case: int = 0
    """The number of the last case that shows it. The start is 0."""


class Causes:
    def __init__(self, expected: Sequence[Expected], ignore: Sequence[str]) -> None:
        self.outcomes: Counter[Outcome] = Counter()
        self.seen = [0] * len(expected)
        """For each expected difference, the number of cases that showed it."""
        self.is_provoked = [False] * len(expected)
        """For each, whether the traffic has a case that is named for it."""
        self._number = -1
        self._expected = expected
        self._ignore = ignore
        self._causes: dict[tuple[object, ...], Cause] = {}

    def add(self, case: Case, differences: Sequence[Difference], new_status: int | str = 0) -> None:
        self._number += 1
        found: dict[tuple[object, ...], tuple[int | None, Difference]] = {}
        for difference in differences:
            where = difference.where
            if any(_is_at(where, place, "", ":*", ".*", "[]*") for place in self._ignore):
                continue
            fitting = (i for i, e in enumerate(self._expected) if _fits(e, difference, case, new_status))
            index = next(fitting, None)
            statuses = (difference.old, difference.new) if where == "response.status" else None
            key: tuple[object, ...] = (where, difference.kind, index, statuses, case is THE_START)
            if index is None and key not in self._causes and len(self._causes) + len(found) >= MOST_CAUSES:
                key = (ELSEWHERE, None, None, None)
            found.setdefault(key, (index, difference))
        for position, expected in enumerate(self._expected if case.name else ()):
            self.is_provoked[position] |= expected.cases != "*" and _concerns(expected, case)
        size = len(case.path) + len(case.body)
        for key, (index, difference) in found.items():
            cause = self._causes.setdefault(key, Cause([str(key[0])], index, case, difference, size))
            cause.cases += 1
            cause.last_case = self._number
            if size < cause.size:
                cause.case, cause.example, cause.size = case, difference, size
        indexes = {index for index, _ in found.values()}
        for index in indexes:
            if index is not None:
                self.seen[index] += 1
        if case is not THE_START:
            self.outcomes["different" if None in indexes else "expected" if indexes else "same"] += 1

    def unexpected(self) -> list[Cause]:
        return [cause for cause in self.grouped() if cause.expected is None]

    def grouped(self) -> list[Cause]:
        """One value that changed alike in a row, a response and an event is one cause. Widest first."""
        merged: dict[object, Cause] = {}
        for cause in self._causes.values():
            where, kind, old, new = cause.example
            # Two flags that both turned false are no evidence of one cause, unless they have one name.
            field = re.sub(r"[\W_]", "", where.rpartition(".")[2]).lower()
            is_telling = kind == "reference" or (isinstance(old, str) and len(old) > 8)
            key = (cause.expected, kind, cause.case.source, repr((old, new)), is_telling or field)
            if first := merged.get(key):
                first.where = [*first.where, *cause.where]
                first.cases = max(first.cases, cause.cases)
                first.last_case = max(first.last_case, cause.last_case)
            else:
                merged[key] = Cause(**vars(cause))
        return sorted(merged.values(), key=lambda cause: -cause.cases)


def _concerns(expected: Expected, case: Case) -> bool:
    request = f"{case.method} {case.path.partition('?')[0]}"
    return _glob(expected.request, request) and (case.name is None or _glob(expected.cases, case.name))


def _fits(expected: Expected, difference: Difference, case: Case, new_status: int | str) -> bool:
    given = expected.model_fields_set
    return (
        any(_is_at(difference.where, place, "", ":*") for place in expected.where)
        and (not expected.change or difference.kind in expected.change)
        and ("old" not in given or _agrees(expected.old, difference.old))
        and ("new" not in given or _agrees(expected.new, difference.new))
        and expected.new_status in (None, new_status)
        and _concerns(expected, case)
    )


def _agrees(pattern: Any, value: Any) -> bool:
    """An object stands for any that has those members, and `*` in a string for any text."""
    if isinstance(pattern, dict) and isinstance(value, dict):
        members = {_plain(key): item for key, item in value.items()}
        return all(_plain(k) in members and _agrees(item, members[_plain(k)]) for k, item in pattern.items())
    if isinstance(pattern, str) and isinstance(value, str):
        return _glob(pattern, value)
    return type(pattern) is type(value) and bool(pattern == value)


@lru_cache(maxsize=2**15)
def _is_at(where: str, place: str, *endings: str) -> bool:
    return any(_glob(_plain(place) + ending, _plain(where)) for ending in endings)


def _plain(place: str) -> str:
    """`FocusItem.knowledgeBaseId` is `focus_item.knowledge_base_id`."""
    return place.replace("_", "").lower()


def _glob(pattern: str, text: str) -> bool:
    return bool(_compiled(pattern).fullmatch(text))


@lru_cache(maxsize=4096)
def _compiled(pattern: str) -> re.Pattern[str]:
    # Not fnmatch, to which the `[]` of a list's place is a set of characters.
    return re.compile(".*".join(map(re.escape, pattern.split("*"))), re.DOTALL)
