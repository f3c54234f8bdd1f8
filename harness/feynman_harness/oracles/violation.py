"""What an oracle finds, and the built-in clauses that it can break."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from feynman_harness.report.record import Harm

SURVIVES, RESUMES, FINISHES, COMMITS = "FAULT-EXIT", "FAULT-LOOP", "FAULT-STUCK", "FAULT-COMMIT"
FAULT_OUTCOME, RACE_OUTCOME, RACE_ERROR, BLOCKS = "FAULT-OUTCOME", "RACE-OUTCOME", "RACE-ERROR", "RACE-BLOCK"
BUILT_IN = (SURVIVES, RESUMES, FINISHES, COMMITS)
"""Those that every sweep and every race judges."""
LIVENESS = frozenset({SURVIVES, RESUMES, FINISHES})
OUTCOMES = frozenset({FAULT_OUTCOME, RACE_OUTCOME})


class Effect(NamedTuple):
    """A row, a value or a call, with where it is."""

    place: str
    value: Any


@dataclass(frozen=True)
class Violation:
    clause: str
    what: str
    detail: str = ""
    harm: Harm = "rule"
    places: frozenset[str] = frozenset()
    """The tables, columns and calls that are wrong. They tell one cause from another."""
    missing: tuple[Effect, ...] = ()
    extra: tuple[Effect, ...] = ()
    may_heal: bool = False
    """Work that is still to come could put it right."""

    @property
    def marks(self) -> set[tuple[str, str]]:
        """A violation whose marks earlier findings all have is taken to have their cause."""
        return {(self.clause, place) for place in self.places or [""]}
