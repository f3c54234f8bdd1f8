"""Finds the jobs that nobody will finish: their worker died, or the queue lost them (E11)."""

from datetime import UTC, datetime, timedelta

import structlog
from sqlalchemy import ARRAY, Interval, Text, all_, any_, bindparam, exists, func, select, text, tuple_

from feynman_engine.db.connection import Database
from feynman_engine.db.tables import job, outbox_event
from feynman_engine.jobs.creation import ENQUEUE_EVENT
from feynman_engine.jobs.definition import Attempt, JobFailure, Registry
from feynman_engine.jobs.queue import JobQueue, Message
from feynman_engine.jobs.runner import Runner
from feynman_engine.jobs.states import State
from feynman_engine.jobs.store import ATTEMPT_COLUMNS
from feynman_engine.metrics import RESCUES
from feynman_engine.outbox.columns import FINISHED

log = structlog.get_logger()

_PAGE = 100

_EXPIRED = (
    select(*ATTEMPT_COLUMNS)
    .where(
        job.c.lifecycle_status == State.RUNNING.value,
        job.c.lease_expires_at < func.now(),
        job.c.job_type == any_(bindparam("job_types", type_=ARRAY(Text))),
        # A starved process is late with its heartbeat, but knows that its own jobs are alive.
        job.c.id != all_(bindparam("own_jobs", type_=ARRAY(Text))),
    )
    .limit(_PAGE)
    .with_for_update(key_share=True, skip_locked=True)
)
_UNDISPATCHED = exists().where(
    outbox_event.c.job_id == job.c.id,
    outbox_event.c.event_type == ENQUEUE_EVENT,
    outbox_event.c.status.not_in(FINISHED),
)
_OVERDUE = (
    select(job.c.id, job.c.fence, job.c.queued_at, _UNDISPATCHED.label("undispatched"))
    .where(
        text("status = 'pending'"),
        job.c.job_type == bindparam("job_type"),
        job.c.queued_at < func.now() - bindparam("patience", type_=Interval),
        tuple_(job.c.queued_at, job.c.id)
        > tuple_(bindparam("after", type_=job.c.queued_at.type), bindparam("after_id", type_=Text)),
    )
    .order_by(job.c.queued_at, job.c.id)
    .limit(_PAGE)
)
_PAYLOADS = select(job.c.id, job.c.fence, job.c.queue_payload).where(
    job.c.id == any_(bindparam("jobs", type_=ARRAY(Text))), job.c.lifecycle_status == State.QUEUED.value
)


class Rescuer:
    """Reads only, unless something is stranded. Any number may run at once."""

    def __init__(
        self, db: Database, queue: JobQueue, registry: Registry, runner: Runner, lease_seconds: float
    ) -> None:
        self._db = db
        self._queue = queue
        self._job_types = list(registry)
        self._runner = runner
        self._patience = timedelta(seconds=lease_seconds)

    async def run_once(self) -> None:
        while await self._requeue_expired() == _PAGE:
            pass
        for job_type in self._job_types:
            await self._resend_lost(job_type)

    async def _requeue_expired(self) -> int:
        values = {"job_types": self._job_types, "own_jobs": self._runner.job_ids}
        expired = [Attempt(**row._asdict()) for row in await self._db.execute(_EXPIRED, values)]
        for attempt in expired:
            failure = JobFailure("lease_expired", "The worker stopped before it finished the job")
            outcome = await self._runner.settle_failure(attempt, failure, at_once=True)
            RESCUES.labels("lease_expired").inc()
            log.warning("job_lease_expired", job_id=attempt.id, outcome=outcome)
        return len(expired)

    async def _resend_lost(self, job_type: str) -> None:
        """Oldest first, and only as far as losses reach, so a healthy backlog costs one page.

        A queue is first in, first out: a lost job further back soon becomes the oldest.
        """
        after = {"after": datetime.fromtimestamp(0, UTC), "after_id": ""}
        while True:
            values = {"job_type": job_type, "patience": self._patience, **after}
            page = (await self._db.execute(_OVERDUE, values)).rows
            lost = [
                row.id
                for row in page
                if not row.undispatched and not await self._queue.holds(Message(row.id, job_type, row.fence))
            ]
            if not lost:
                return
            messages = [
                Message(row.id, job_type, row.fence, row.queue_payload)
                for row in await self._db.execute(_PAYLOADS, {"jobs": lost})
            ]
            await self._queue.send(messages)
            for message in messages:
                RESCUES.labels("lost_by_queue").inc()
                log.warning("job_sent_again", job_id=message.job_id)
            after = {"after": page[-1].queued_at, "after_id": page[-1].id}
