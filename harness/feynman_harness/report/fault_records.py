"""What a sweep and a race search leave in the report."""

from typing import Literal

from feynman_harness.report.record import Record, Status


class SweepCell(Record):
    fault: str
    status: Status
    detail: str = ""
    findings: list[str] = []


class SweepStep(Record):
    sql: str
    occurrence: int = 1
    cells: list[SweepCell] = []


class SweepGrid(Record):
    kind: Literal["sweep"] = "sweep"
    operation: str
    steps: list[SweepStep]
    equivalent: int = 0
    """Faults that were not tried, since one that was leaves the same state."""


class RaceStep(Record):
    side: Literal[0, 1]
    sql: str
    note: str = ""


class RaceSearch(Record):
    kind: Literal["race"] = "race"
    name: str
    sides: tuple[str, str]
    status: Status
    schedules: int
    preemption_bound: int
    trace: list[RaceStep] = []
    """The schedule that broke a rule, if one did."""
    traces: dict[str, list[RaceStep]] = {}
    """Each finding's own schedule, by its id."""
    findings: list[str] = []
