"""The record of one trial. It is plain data, and all that an oracle may judge by."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from feynman_harness.channels.http.calls import OutboundCall
from feynman_harness.channels.step import Step
from feynman_harness.postgres.changes import Change
from feynman_harness.target.spec import Rule
from feynman_harness.trial.naming import Point
from feynman_harness.trial.plans import Injection, Plan, Switch

Moment = Literal["right after the fault", "at a commit", "at the end", "once the work had settled"]


@dataclass(frozen=True)
class Attempt:
    """One sending of a request."""

    status: int | None
    text: str = ""
    """The answer's body, or the name of the error if there was none."""
    is_final: bool = True
    """False if a client would send the request again."""
    sent_at: float = 0
    answered_at: float = 0
    reports_error: bool = False
    """Its body says that it failed, as GraphQL's does under the status 200."""

    @property
    def is_success(self) -> bool:
        return self.is_final and (self.status or 0) < 400 and not self.reports_error


@dataclass(frozen=True)
class RuleResult:
    rule: Rule
    moment: Moment
    rows: tuple[str, ...]
    commit: Step | None = None


@dataclass(frozen=True)
class Stall:
    """A wait that ran out."""

    on: Literal["request", "work", "loop", "start", "exits", "preparation"]
    seconds: float = 0
    detail: str = ""
    attempts: tuple[Attempt, ...] = ()
    """Those of the request that got no final answer."""


@dataclass(frozen=True)
class Exit:
    """A process ended without being told to."""

    process: str
    last_words: str


@dataclass
class TracedStep:
    side: int
    sql: str
    note: str = ""


@dataclass
class Interleaving:
    """How a schedule went."""

    trace: list[TracedStep] = field(default_factory=list)
    switches: list[Switch] = field(default_factory=list)
    choices: list[Switch] = field(default_factory=list)
    """Where one more switch could be made."""
    stalled: bool = False
    """One side waited for the other inside the process."""
    held_background: bool = False
    blocked_poll: bool = False


@dataclass(frozen=True)
class History:
    plan: Plan
    attempts: tuple[tuple[Attempt, ...], ...] = ()
    """For each request, in the order in which they were first sent."""
    sides: tuple[int, ...] = (0,)
    """Which of the operation's requests each of those is."""
    steps: tuple[Step, ...] = ()
    points: Mapping[Point, Step] = field(default_factory=dict)
    """The operation's own writes and commits."""
    changes: tuple[Change, ...] = ()
    """In a race, these and the calls are as they were before any request was sent again."""
    calls: tuple[OutboundCall, ...] = ()
    rule_results: tuple[RuleResult, ...] = ()
    failed_checks: Mapping[str, str] = field(default_factory=dict)
    """For each clause, the message of a pack's assertion."""
    exits: tuple[Exit, ...] = ()
    stall: Stall | None = None
    interleaving: Interleaving = field(default_factory=Interleaving)
    reached: bool = True
    """Whether the service came to the step at which the plan was to act."""
    fired: tuple[Injection, ...] = ()
    restarted: bool = False
    span: tuple[float, float] = (0, 0)
    """Unix times, from the service's boot to the trial's end. A time between them is "now" to the service."""
    longest_wait: float = 0
    """Of those that ended well."""
    recovered_after: float = 0
    """How long after the service fell quiet its outcome came right."""
    gave_up_after: float = 0
    """How long the trial waited in vain for a better outcome."""
    was_impatient: bool = False
    """It stopped waiting for background work sooner than `patience_seconds`."""

    @property
    def statuses(self) -> tuple[int | None, ...]:
        """The last answer to each request."""
        return tuple(attempts[-1].status if attempts else None for attempts in self.attempts)
