"""What a trial is to do to an operation. Plans are plain data, and a finding's focus is made from one."""

from dataclasses import dataclass, field

from feynman_harness.channels.step import Fault
from feynman_harness.trial.naming import Point

SQL_WORDS = {
    Fault.ERROR: "an SQL error at",
    Fault.THROTTLE: "an answer of 429 to",
    Fault.CUT_BEFORE: "a cut connection before",
    Fault.CUT_AFTER: "a cut connection after",
    Fault.CUT_STREAM: "a stream that is cut half-way from",
    Fault.LOST_ACK: "a lost acknowledgement of",
    Fault.KILL: "SIGKILL after",
}
OTHER_WORDS = SQL_WORDS | {Fault.ERROR: "an error in answer to", Fault.LOST_ACK: "a lost answer to"}


@dataclass(frozen=True)
class Clean:
    """Send these of the operation's requests with no fault, each once the one before it has done its work."""

    order: tuple[int, ...] = (0,)
    leaves_gaps: bool = field(default=False, compare=False)
    """Skip some values of every sequence first, which shows what is made from them."""
    watch_seconds: float = field(default=0, compare=False)
    """Wait this long after each write for another, which shows the service's timers."""


@dataclass(frozen=True)
class Restart:
    """Start every process again with no request, which shows what a start writes."""


@dataclass(frozen=True)
class CheckUp:
    """Send the request with no fault, to see whether a service that has had faults still works."""


@dataclass(frozen=True)
class Injection:
    point: Point
    fault: Fault

    @property
    def precedes_step(self) -> bool:
        """Whether the step is kept from running. Any other fault lets it run, since only then is it known to write."""
        return self.point.is_commit and self.fault in (Fault.ERROR, Fault.THROTTLE, Fault.CUT_BEFORE)

    def __str__(self) -> str:
        words = OTHER_WORDS if self.point.own_faults else SQL_WORDS
        return f"{words[self.fault]} {self.point.label}" + f" (#{self.point.nth})" * (self.point.nth > 1)


@dataclass(frozen=True)
class SharedKill:
    """Stop a request of its own at each of these steps, and kill once: a restart is what costs."""

    kills: tuple[Injection, ...]
    order: tuple[Point, ...]
    """All the operation's steps, as a clean run has them."""


@dataclass(frozen=True)
class Pause:
    """Stop the request after this step until its own worker has done all that it can."""

    point: Point
    precedes_step: bool = False
    """Stop it before the step instead."""

    @property
    def id(self) -> str:
        return self.point.id + "-before" * self.precedes_step


@dataclass(frozen=True)
class Switch:
    """Before this side runs some SQL for the nth time, the other gets its turn."""

    id: str
    side: int = field(default=0, compare=False)
    sql: str = field(default="", compare=False)


@dataclass(frozen=True)
class Workers:
    """Two copies of the process that takes an operation's background work."""

    poll: str
    """The statement with which each looks for work."""
    command: str
    count: int = 2
    """How many loops run that statement."""
    until_claimed: bool = False
    """A worker's turn ends with its first committed write."""
    blocking: str | None = None
    """The clause that fails if one worker's poll waits for the other's lock."""


@dataclass(frozen=True)
class Schedule:
    """Run two requests, or two workers, in one chosen order."""

    first: int
    switches: tuple[Switch, ...] = ()
    workers: Workers | None = None
    holds_background: bool = True
    """In a race of requests, whether the service's loops wait until it is over."""


Plan = Clean | Restart | CheckUp | Injection | SharedKill | Pause | Schedule
