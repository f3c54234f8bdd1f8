"""What the job engine needs to know about a kind of job."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol


@dataclass(frozen=True)
class Definition:
    job_type: str
    queue: str
    attempts: int


Registry = Mapping[str, Definition]


@dataclass(frozen=True, slots=True, eq=False)
class Attempt:
    """A job as it was locked. Its writes apply only while the row still shows this `fence` (E11)."""

    id: str
    job_type: str
    fence: int
    attempt_count: int
    user_id: str
    session_id: str | None
    answer_id: str | None
    queue_payload: Mapping[str, Any] | None
    snapshot: Mapping[str, Any] | None = None


class JobFailure(Exception):
    """The message is stored and shown to the job's owner."""

    def __init__(self, code: str, message: str, *, retryable: bool = True, retry_after: float = 0) -> None:
        super().__init__(message)
        self.code = code
        self.retryable = retryable
        self.retry_after = retry_after


class Handler(Protocol):
    async def execute(self, attempt: Attempt) -> Any:
        """The slow part. It holds no connection, and is cancelled when the job is."""

    async def project(self, attempt: Attempt, output: Any) -> bool:
        """Store the output and finish the job. False if the attempt no longer holds it."""
