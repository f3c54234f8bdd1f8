"""What the runner and its pytest processes tell each other."""

import hashlib
from pathlib import Path

from pydantic import JsonValue

from feynman_harness.report.evidence import ItemResult
from feynman_harness.report.record import Record

HANDOVER_VARIABLE = "FEYNMAN_RUN"


class Selection(Record):
    """Which items run. Empty means all."""

    fixture: str | None = None
    """Only the items that use this fixture: `sweep`, `race`, `shadow` or `migration`."""
    clauses: list[str] = []
    operations: list[str] = []
    """Only the sweeps and races of these operations of the target's own."""
    shard: tuple[int, int] | None = None
    """Only this one of so many parts, counted from 1."""
    item: str | None = None
    focus: dict[str, JsonValue] = {}
    replayed_clause: str | None = None
    """A replay that does not get to judge this clause is inconclusive, never "fixed"."""
    must_recur: bool = False
    """Nothing has changed since the finding, so a replay that passes is inconclusive too."""

    def is_in_shard(self, item: str) -> bool:
        """By the item's name alone, so that machines agree even if they find the items in another order."""
        number, count = self.shard or (1, 1)
        return int(hashlib.sha256(item.encode()).hexdigest(), 16) % count == number - 1


class Job(Record):
    target: str
    variant: str | None = None
    seed: int = 0
    selection: Selection = Selection()
    arguments: dict[str, JsonValue] = {}
    """A command's own options, for the built-in suites. They are kept in the report for replays."""


class Handover(Record):
    """The job, and the server and secrets that its processes share.

    It travels in an environment variable. A file would outlive a SIGKILL, with the server's password in it.
    """

    job: Job
    server_url: str
    prefix: str
    planted: dict[str, str]
    scratch: Path
    mask_key: str | None = None

    @property
    def events(self) -> Path:
        return self.scratch / "events.jsonl"


class Planned(Record):
    item: str
    repeat: int
    clauses: list[str]


class Event(Record):
    """One line of the events file. A planned item that never gets a result is inconclusive."""

    plan: list[Planned] | None = None
    passed_over: list[str] = []
    """With the plan: the clauses of the items that a full run would have run, and this one does not."""
    result: ItemResult | None = None
    usage_error: str | None = None
    secrets: list[str] = []
    """What this process has learnt to mask, so that it is masked in the other processes' results too."""
