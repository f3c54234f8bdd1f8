"""What becomes of an event after a try."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from feynman_engine.db.statements import Record
from feynman_engine.outbox.columns import Status

Event = Record


@dataclass(frozen=True, slots=True)
class Outcome:
    """A handler's report. Its texts are stored, so they must hold no secret."""

    error: str | None = None
    permanent: bool = False
    detail: Mapping[str, Any] | None = None
    retry_after: float = 0


DELIVERED = Outcome()
EXPIRED = Outcome("claim expired: the worker died or stalled")
INTERRUPTED = Outcome("interrupted by shutdown")


@dataclass(frozen=True, slots=True)
class Settlement:
    """One write-back, which applies only while `claim_token` still holds the event."""

    id: UUID
    claim_token: UUID | None
    status: Status
    retry_in: float | None
    suspect: bool
    error: str | None
    detail: Mapping[str, Any] | None


@dataclass(frozen=True)
class Policy:
    """Times are in seconds."""

    senders: int
    max_attempts: int
    retry_schedule: Sequence[float]
    poll_interval: float = 5
    claim_timeout: float = 300
    sweep_interval: float = 30
    gather_for: float = 0
    """The pause between rounds while several events are in flight, so that each round moves more of them."""
    suspect_from: int = 1
    """The attempt from which an expired claim is retried alone. Slow handlers cannot afford the first."""

    def decide(self, event: Event, outcome: Outcome) -> Settlement:
        exhausted = event.attempt_count >= self.max_attempts
        retry_in: float | None = None
        if outcome.error is None:
            status = Status.DELIVERED
        elif outcome.permanent or (exhausted and outcome is not INTERRUPTED):
            status = Status.DEAD_LETTER
        else:
            status = Status.RETRYING
            retry_in = 0 if outcome is EXPIRED or outcome is INTERRUPTED else self._wait(event.attempt_count)
            retry_in = max(retry_in, outcome.retry_after)
        suspect = outcome is EXPIRED and event.attempt_count >= self.suspect_from
        return Settlement(
            event.id, event.claim_token, status, retry_in, suspect, outcome.error, outcome.detail
        )

    def _wait(self, failures: int) -> float:
        return self.retry_schedule[min(failures, len(self.retry_schedule)) - 1]
