"""What varies between two runs of the old variant, and so may vary in the new one."""

import time
from dataclasses import dataclass, field
from typing import Literal

from feynman_harness.compare.heartbeats import Heartbeats
from feynman_harness.store import Table

Sort = Literal["id", "time", "number", "random", "order", "heartbeat"]

MEANING: dict[Sort, str] = {
    "id": "a generated id: renamed, and it must keep its form and refer to the same thing",
    "time": "a time: it must keep its format and lie close to the old one",
    "number": "a varying number: it must stay a number of the same sign",
    "random": "random text: it must keep its form",
    "order": "the order varies: the same items are required, in any order",
    "heartbeat": "written with no request behind it: left out",
}


@dataclass
class Variation:
    count: int = 0
    spread: float = 0
    """The widest gap seen: in seconds for times, and in characters for the lengths of ids."""
    signs: set[bool] = field(default_factory=set)


class Noise:
    def __init__(self) -> None:
        self.places: dict[tuple[str, Sort], Variation] = {}
        self.generated = Table()
        """The old side's generated ids. Known by value, so a constant in the same place is still compared."""
        self.started = time.time()
        self.heartbeats = Heartbeats()
        self.slack = 2.0
        """How many seconds apart two sides may do the same thing. It grows with the slowest case."""

    def note(self, place: str, sort: Sort, spread: float = 0) -> Variation:
        variation = self.places.get((place, sort)) or self.places.setdefault((place, sort), Variation())
        variation.count += 1
        variation.spread = max(variation.spread, spread)
        return variation

    def note_heartbeats(self, *sides: Heartbeats) -> None:
        for pattern in set().union(*sides) - self.heartbeats.keys():
            self.heartbeats.add(pattern, [side[pattern] for side in sides if pattern in side])
            self.note(pattern, "heartbeat")
