"""What the judges of ids, times, numbers and order share while one pair of runs is compared."""

from collections import Counter
from collections.abc import Collection, Hashable
from itertools import islice
from typing import Any

from feynman_harness.compare.noise import Noise
from feynman_harness.compare.observation import Row

LONGEST_LABEL = 60
MOST_LABELS = 60
CONVINCING = 3


class NotInStep(Exception):
    """The quick walk, which pairs everything by position, has met something that it cannot settle."""


class Context:
    """While `learning`, what could be noise is noted as noise. Afterwards only that is let through.

    A stray is a value that is unlike the old runs' but could be bad luck, as one slow request is.
    Strays are let through and counted. A drift is a place where most values stray, and there they are not.
    """

    def __init__(self, noise: Noise, learning: bool, drifts: Collection[Hashable]) -> None:
        self.noise = noise
        self.learning = learning
        self.is_quick = False
        self.case = -1
        self.route = self.path = ""
        self.parents: tuple[dict[str, Any], dict[str, Any]] = ({}, {})
        """The two objects or rows that hold the values under judgement."""
        self.rows: tuple[int, Row, Row] | None = None
        """The two rows that those lie in, if any, after the index at which a place names their column."""
        self.chancy: set[str] = set()
        """Places with a difference that more runs of the old variant might explain."""
        self._drifts = drifts
        self._pending: list[tuple[Hashable, int]] = []
        self._seen: Counter[Hashable] = Counter()
        self._strays: Counter[Hashable] = Counter()
        self._weights: Counter[Hashable] = Counter()

    def scope(self, place: str) -> str:
        """Noise that one route causes excuses nothing in another."""
        return f"{self.route} {place}"

    def key(self, place: str, value: object) -> str:
        """Names one value of the old side's, in this case alone."""
        return f"{self.case} {self.route} {place} {value!r}"

    def key_in_row(self, place: str, value: object) -> str:
        """As `key`, but an equal value in another row is another."""
        words = (word for word in islice(self.parents[0].values(), MOST_LABELS) if isinstance(word, str))
        return self.key(place, (value, hash(tuple(words))))

    def labels(self) -> dict[str, Hashable]:
        """The short values beside the one under judgement, on which both sides agree."""
        old, new = self.parents
        alike = {
            name: value
            for name, value in islice(old.items(), MOST_LABELS)
            if isinstance(value, str | int) and value == new.get(name) and len(str(value)) <= LONGEST_LABEL
        }
        return {**alike, "(path)": self.path}

    def need_matching(self) -> None:
        """Call before learning what two shuffled rows would also seem to teach."""
        if self.is_quick:
            raise NotInStep

    def tally(self, group: Hashable, weight: int) -> bool:
        """Count a value of a group: weight 0 is no stray, and CONVINCING is a far one. True if it is refused."""
        self._pending.append((group, weight))
        return bool(weight) and group in self._drifts

    def at_least(self, group: Hashable, count: int) -> None:
        """Say that a group has so many values, though not all of them are tallied."""
        self._seen[group, "at least"] = count

    def take_back(self) -> None:
        self._pending.clear()

    def keep(self) -> None:
        for group, weight in self._pending:
            self._seen[group] += 1
            if weight:
                self._strays[group] += 1
                self._weights[group] += weight
        self._pending.clear()

    def drifts(self) -> set[Hashable]:
        return {
            group
            for group, strays in self._strays.items()
            if 2 * strays > max(self._seen[group], self._seen[group, "at least"])
            and self._weights[group] >= CONVINCING
        }
