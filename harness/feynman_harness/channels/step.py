"""What every channel shows of a service's traffic, and what it can be told to do with it.

A channel is a proxy or a scripted server between the service and something that it talks to. It cuts the
traffic into steps, and asks a gate before and after each one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import Literal, Protocol, Self

WRITING_TAGS = ("INSERT", "UPDATE", "DELETE", "MERGE")

ChannelName = Literal["postgres", "redis", "http"]


class Fault(StrEnum):
    ERROR = "error"
    THROTTLE = "throttle"
    CUT_BEFORE = "cut-before"
    CUT_AFTER = "cut-after"
    CUT_STREAM = "cut-stream"
    LOST_ACK = "lost-ack"
    KILL = "kill"


@dataclass(eq=False)
class Transaction:
    statements: list["Step"] = field(default_factory=list)
    """Those that have been let through, housekeeping aside. While there is none, it holds no lock."""
    tuples_written: bytes | None = None
    """The server's count at the last look; None until the transaction writes or locks a row."""


@dataclass(eq=False)
class Step:
    """An SQL statement, a commit, a Redis command or an outbound HTTP call."""

    backend: int
    """PostgreSQL's process id for this connection; 0 on other channels."""
    client_port: int
    transaction: Transaction
    sql: str
    """Its name, which is the same in every run: the statement or command with its values replaced by `?`.
    Empty for the commit that PostgreSQL makes by itself when the client sent no BEGIN."""
    in_block: bool
    commits: bool = False
    is_batch: bool = False
    """It takes effect as it runs, with no separate commit: a call, a command, several statements in one."""
    is_housekeeping: bool = False
    """It reads no data and takes no lock: BEGIN, SET, a pool's ping."""
    channel: ChannelName = "postgres"
    faults: tuple[Fault, ...] = ()
    """The faults that fit it. Those of an SQL step follow from its place in its transaction instead."""
    sent_at: float | None = None
    """By time.monotonic(). Set where a step may have queued: a service's requests often share one Redis connection."""
    queued_behind: Callable[[], Sequence[float]] = tuple
    """When each of the commands was sent that now wait for this one on its connection."""

    # Known once it has run:
    wrote: bool = False
    rows: int = 0
    tag: str = ""
    error: str = ""
    """The SQLSTATE, or the channel's own word for what went wrong."""
    finished_at: float = 0
    """By time.monotonic()."""

    @classmethod
    def atomic(cls, channel: ChannelName, name: str, client_port: int, faults: tuple[Fault, ...]) -> Self:
        """A step that is a whole transaction by itself, as a Redis command or an HTTP call is."""
        step = cls(0, client_port, Transaction(), name, False, True, True, channel=channel, faults=faults)
        step.transaction.statements.append(step)
        return step

    @property
    def opens(self) -> bool:
        """Whether it is its transaction's first real statement."""
        earlier = self.transaction.statements
        return (
            earlier[0] is self
            if earlier
            else not self.is_housekeeping and (self.is_batch or not self.commits)
        )

    @property
    def publishes(self) -> bool:
        """Whether it is a commit that may let others see a write."""
        return self.commits and (self.is_batch or any(step.wrote for step in self.transaction.statements))

    @property
    def committed_writes(self) -> bool:
        succeeded = self.commits and not self.error and self.tag != "ROLLBACK"
        return succeeded and any(step.wrote for step in self.transaction.statements)


class Action(Enum):
    PASS = auto()
    FAIL = auto()
    """An error in place of the result. An SQL error is a real one, and aborts the transaction."""
    THROTTLE = auto()
    """HTTP 429 in place of the result."""
    CUT = auto()
    """Close the connection. The client hears nothing of this step."""
    CUT_STREAM = auto()
    """Close the connection half-way through a streamed answer."""
    ANSWER_AND_CUT = auto()


class Gate:
    """Asked on the background loop before and after each step. The connection waits for the answer.

    If the service hangs up meanwhile, the channel cancels the wait.
    """

    async def before(self, step: Step) -> Action:
        """Any answer but PASS keeps the step from running, and `after` is then not asked."""
        return Action.PASS

    async def after(self, step: Step) -> Action:
        """The step has run, and the service does not know yet."""
        return Action.PASS


class Channel(Protocol):
    def install(self, gate: Gate | None) -> None: ...

    @property
    def is_busy(self) -> bool:
        """Whether a step or a transaction is under way. A step that a gate holds back before it runs is not."""
