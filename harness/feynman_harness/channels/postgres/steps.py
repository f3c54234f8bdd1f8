"""What the proxy shows of a connection, and what it can be told to do."""

from dataclasses import dataclass, field
from enum import Enum, auto

from feynman_harness.channels.postgres.sql import is_housekeeping

WRITING_TAGS = ("INSERT", "UPDATE", "DELETE", "MERGE")


@dataclass(eq=False)
class Transaction:
    statements: list["Step"] = field(default_factory=list)
    """Those that have been let through, housekeeping aside. While there is none, it holds no lock."""
    tuples_written: bytes | None = None
    """The server's count at the last look; None until the transaction writes or locks a row."""


@dataclass(eq=False)
class Step:
    """A statement, or the commit that the server makes by itself when the client sent no BEGIN."""

    backend: int
    """The server's process id for this connection."""
    client_port: int
    transaction: Transaction
    sql: str
    """With its values replaced by `?`. Empty for an implicit commit."""
    in_block: bool
    commits: bool = False
    is_batch: bool = False
    """Several statements in one message that end in a commit. Nothing can come between them."""

    # Known once it has run:
    wrote: bool = False
    rows: int = 0
    tag: str = ""
    error: str = ""
    """The SQLSTATE."""

    @property
    def is_housekeeping(self) -> bool:
        return not self.commits and is_housekeeping(self.sql)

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
    def committed_writes(self) -> bool:
        succeeded = self.commits and not self.error and self.tag != "ROLLBACK"
        return succeeded and any(step.wrote for step in self.transaction.statements)


class Action(Enum):
    PASS = auto()
    FAIL = auto()
    """A real SQL error, which aborts the transaction. After a statement it takes the place of the result."""
    CUT = auto()
    """Close both sockets. The client hears nothing of this step."""
    ANSWER_AND_CUT = auto()


class Gate:
    """Asked on the background loop before and after each step. The connection waits for the answer."""

    async def before(self, step: Step) -> Action:
        return Action.PASS

    async def after(self, step: Step) -> Action:
        """The server has run the step, and the client does not know yet."""
        return Action.PASS
