"""From the outbox to the queue."""

from collections.abc import Sequence

from feynman_engine.db.connection import Database
from feynman_engine.db.tables import outbox_event
from feynman_engine.jobs.creation import ENQUEUE_EVENT
from feynman_engine.jobs.queue import JobQueue, Message
from feynman_engine.outbox.policy import Event, Policy
from feynman_engine.outbox.relay import Handler, Relay
from feynman_engine.outbox.store import Outbox
from feynman_engine.settings import WorkerSettings

_BATCH = 500
_GATHER_SECONDS = 0.04
_BACKOFF_FACTORS = (1, 5, 30, 30, 30, 60, 120, 300, 600, 1800, 3600)
_ATTEMPTS = 6  # a dead letter loses nothing: the rescuer then sends the job


def dispatcher(db: Database, queue: JobQueue, settings: WorkerSettings) -> Relay:
    async def dispatch(events: Sequence[Event]) -> None:
        await queue.send([Message(event.job_id, event.job_type, payload=event.payload) for event in events])

    return job_relay(db, settings, ENQUEUE_EVENT, dispatch, senders=_BATCH, attempts=_ATTEMPTS, batched=True)


def job_relay(
    db: Database,
    settings: WorkerSettings,
    event_type: str,
    handler: Handler,
    *,
    senders: int,
    attempts: int,
    batched: bool = False,
    suspect_from: int = 1,
) -> Relay:
    """A loop over one type of event, on the same timers as the jobs themselves."""
    policy = Policy(
        senders=senders,
        max_attempts=attempts,
        retry_schedule=[settings.job_backoff_seconds * factor for factor in _BACKOFF_FACTORS],
        poll_interval=settings.rescue_interval_seconds,
        claim_timeout=settings.job_lease_seconds,
        sweep_interval=settings.rescue_interval_seconds,
        gather_for=_GATHER_SECONDS,
        suspect_from=suspect_from,
    )
    outbox = Outbox(outbox_event.c.event_type, event_type)
    return Relay(db, outbox, handler, policy, batched=batched)
