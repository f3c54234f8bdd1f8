"""What varies between runs of the old variant, and so may vary in the new one."""

import math
import time
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from feynman_harness.compare.heartbeats import Heartbeats
from feynman_harness.store import Table

Sort = Literal["id", "time", "loose time", "number", "random", "order", "word", "timing", "heartbeat"]

MEANING: dict[Sort, str] = {
    "id": "a generated id: renamed, and it must keep its form and refer to the same thing",
    "time": "a time: it must keep its format, and be read from the clock at the same point of the traffic",
    "loose time": "a time that the clock alone does not explain: it must lie close to the old one",
    "number": "a varying number: it must keep its sign and size, and be exact in rows where it is steady",
    "random": "random text: it must keep its form",
    "order": "the order varies: items may change places only with those that they tie with",
    "word": "one of several values: it must be one that an old run gave in the same case",
    "timing": "it depends on timing: only the values at the end are compared",
    "heartbeat": "written with no request behind it: left out",
}
MOST_CONTROLS = 4
"""How many further runs the first run of the old variant is compared with, at most."""
MOST_LABEL_VALUES = 4


@dataclass(slots=True)
class Variation:
    """How the values at one place vary."""

    count: int = 0
    spread: float = 0
    """The widest gap between two runs: in seconds for times, and in characters for the lengths of ids."""
    low: float = math.inf
    high: float = -math.inf
    """The least and the greatest of the numbers, or of the ids' lengths."""
    alphabet: set[str] = field(default_factory=set)
    characters: int = 0
    """How many characters `alphabet` was learnt from."""
    prefix: str | None = None
    labels: dict[str, set[Hashable]] | None = None
    """The values that stand beside the varying ones, such as `metric = 'duration_ms'`."""

    def widen(self, *values: float) -> None:
        self.low, self.high = min(self.low, *values), max(self.high, *values)

    def label(self, labels: Mapping[str, Hashable]) -> None:
        known = {name: set[Hashable]() for name in labels} if self.labels is None else self.labels
        merged = {name: values | {labels[name]} for name, values in known.items() if name in labels}
        self.labels = {name: values for name, values in merged.items() if len(values) <= MOST_LABEL_VALUES}

    def covers(self, labels: Mapping[str, Hashable]) -> bool:
        """Whether a row is of the sort that varies. A column tells only if its values repeat."""
        return all(
            labels.get(name) in values or 2 * len(values) > self.count
            for name, values in (self.labels or {}).items()
        )


class Noise:
    def __init__(self) -> None:
        self.places: dict[tuple[str, Sort], Variation] = {}
        self.generated = Table()
        """The old side's generated ids and times. Known by value, so a constant beside them is still compared."""
        self.samples = Table()
        """What the other old runs had in place of one number, word or list of one case."""
        self.heartbeats = Heartbeats()
        self.is_rerun = False
        """Whether what is learnt now comes from a later run, where the first two ran side by side."""
        self.started = time.time()
        self.slack = 2.0
        """How many seconds apart two runs may do the same thing, if their observations have no window."""

    def note(self, place: str, sort: Sort, spread: float = 0) -> Variation:
        variation = self.places.get((place, sort)) or self.places.setdefault((place, sort), Variation())
        variation.count += 1
        if spread > variation.spread:
            variation.spread = spread
        return variation

    def note_heartbeats(self, *olds: Heartbeats, new: Heartbeats | None = None) -> None:
        """Only the old variant's count. The new one's may widen them, as when its rows name its version."""
        for pattern, values in (item for old in olds for item in old.items()):
            if pattern not in self.heartbeats:
                self.note(pattern, "heartbeat")
            self.heartbeats.add(pattern, values)
            if new and pattern in new:
                self.heartbeats.add(pattern, new[pattern])
