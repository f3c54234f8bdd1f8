"""The result model. `report.json` is this, serialised; every other format is rendered from it."""

from collections import Counter
from datetime import date, datetime
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from feynman_harness.report.fault_records import RaceSearch, SweepGrid
from feynman_harness.report.migration_records import MigrationRecord
from feynman_harness.report.record import Harm, Record, Status, Verdict
from feynman_harness.report.shadow_records import ShadowRun

STATUSES: tuple[Status, ...] = ("passed", "failed", "inconclusive", "not_checked", "waived")

Attachment = Annotated[SweepGrid | RaceSearch | ShadowRun | MigrationRecord, Field(discriminator="kind")]


class Check(Record):
    """One look at one clause: a matrix row, a test function, or one rule under one sweep."""

    clause: str
    name: str
    status: Status
    detail: str = ""
    seconds: float = 0
    repeat: int = 0
    finding: str | None = None


class Finding(Record):
    id: str
    clause: str
    summary: str
    detail: str = ""
    log: str = ""
    """The end of the service's log."""
    replay: str = ""
    accept: str = ""
    """The command that accepts it, if it can be accepted."""
    accepted: str = ""
    """The reason, if its cause has been accepted."""
    item: str
    """The pytest item that found it. With the seed and the focus, this is all that a replay needs."""
    seed: int
    focus: dict[str, JsonValue] = {}
    harm: Harm = ""
    cause: str = ""
    """A short text that is the same in every run, such as "place order: extra row in payments".

    Findings of one clause and cause are shown together, and `feynman accept` excuses them together.
    A finding without a cause cannot be accepted.
    """
    operation: str = ""
    missing: list[str] = []
    """The rows or calls that the nearest allowed outcome has and this one lacks, one to a line."""
    extra: list[str] = []
    history: dict[str, JsonValue] = {}
    """All that its trial recorded: answers, steps, changed rows and calls."""


class ClauseResult(Record):
    id: str
    source: str
    level: str
    says: str
    advice: str
    ruling: str = ""
    required: bool = True
    status: Status
    reason: str = ""
    """Why it did not pass."""
    checks: list[Check] = []


class WaiverResult(Record):
    clause: list[str]
    owner: str
    reason: str
    expires: date
    state: Literal["applied", "expired", "unused"]
    waived: list[str] = []


class AcceptedCause(Record):
    clause: str
    cause: str
    reason: str
    since: date | None = None
    findings: list[str] = []
    """Empty if a full run no longer met this cause, so that its entry can be deleted."""


class PartialRun(Record):
    """How a run that was narrowed compares with a full one, in required clauses."""

    clauses_run: int
    left_out: list[str] = []
    in_part: list[str] = []
    """Clauses that were judged by only some of their checks."""

    def __str__(self) -> str:
        in_part = f", {len(self.in_part)} of them only in part" if self.in_part else ""
        return f"{self.clauses_run} of {self.clauses_run + len(self.left_out)} clauses{in_part}"


class Stability(Record):
    clause: str
    runs: int
    failures: int
    """Runs in which the clause failed or was inconclusive."""
    seeds: list[int] = []


class Change(Record):
    clause: str
    before: Status | None
    after: Status | None


class Comparison(Record):
    """What changed since an earlier report."""

    started: datetime
    verdict: Verdict
    commit: str | None = None
    contract_changed: bool
    changes: list[Change]


class Subject(Record):
    """What was tested."""

    target: str
    target_file: str
    """As a replay needs it: an installed target's name, or a path from the run's working directory."""
    working_directory: str | None = None
    """The way there from the report's folder."""
    variant: str | None = None
    commit: str | None = None
    fingerprint: str | None = None
    """A digest of the service's files and settings, in a report with findings. A replay compares it."""
    harness_version: str
    postgres_version: str = ""
    packs: list[str] = []
    contract_hash: str
    seed: int
    scope: str = ""
    """Empty for a full verification; otherwise the part that ran."""
    arguments: dict[str, JsonValue] = {}
    path_arguments: list[str] = []
    """The arguments that are paths from the run's working directory."""


class Report(Record):
    format: Literal[1] = 1
    verdict: Verdict
    reason: str
    command: str
    started: datetime
    seconds: float
    subject: Subject
    clauses: list[ClauseResult]
    findings: list[Finding] = []
    waivers: list[WaiverResult] = []
    accepted: list[AcceptedCause] = []
    partial: PartialRun | None = None
    problems: list[str] = []
    """Faults of the run itself. Any one rules out a pass."""
    blind_spots: list[str] = []
    left_out: list[str] = []
    """What was left out by design, such as an ignored table."""
    notices: list[str] = []
    """What a reviewer should know, though it fails nothing."""
    sweeps: list[SweepGrid] = []
    races: list[RaceSearch] = []
    shadows: list[ShadowRun] = []
    migrations: list[MigrationRecord] = []
    stability: list[Stability] = []
    since: Comparison | None = None
    shard: dict[str, JsonValue] | None = None
    """In a run with --shard, the results that `feynman merge` joins."""

    def counts(self) -> dict[Status, int]:
        """Clauses by status. What a partial run left out counts as not checked."""
        counted = Counter(clause.status for clause in self.clauses)
        counted["not_checked"] += len(self.partial.left_out) if self.partial else 0
        return {status: counted[status] for status in STATUSES}

    def unresolved(self) -> list[ClauseResult]:
        """The required clauses that stand in the way of a pass, worst first."""
        blocking = [c for c in self.clauses if c.required and c.status not in ("passed", "waived")]
        return sorted(blocking, key=lambda clause: STATUSES.index(clause.status))
