"""What clean runs of an operation have taught. It is never changed: more runs make a new one."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from feynman_harness.trial.history import History
from feynman_harness.trial.naming import Point
from feynman_harness.trial.pace import Pace
from feynman_harness.trial.plans import Clean


@dataclass(frozen=True)
class Baseline:
    runs: tuple[History, ...]
    """The first is the one that the others were checked against."""
    pace: Pace = field(default_factory=Pace)
    points: tuple[Point, ...] = ()
    """The steps that most clean runs have."""
    incidental: tuple[Point, ...] = ()
    has_outcomes: bool = True
    """False for a pack's operation, which the pack's own checks judge."""
    is_symmetric: bool = False
    """Its two requests are the same, so one order stands for both."""
    bookkeeping: tuple[str, ...] = ()
    """Patterns for the tables and columns that the target or a pack has declared to be no part of an outcome."""
    serials: Mapping[str, str] = field(default_factory=dict)

    @property
    def orders(self) -> list[tuple[int, ...]]:
        return list(dict.fromkeys(run.plan.order for run in self.runs if isinstance(run.plan, Clean)))

    def runs_of(self, order: tuple[int, ...]) -> list[History]:
        return [run for run in self.runs if run.plan == Clean(order)]
