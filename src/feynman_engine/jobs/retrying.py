"""`feynman-engine retry`: queues failed jobs again in bulk, once whatever failed them is mended."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import func, select

from feynman_engine.db.connection import Database
from feynman_engine.db.tables import job
from feynman_engine.jobs.queue import JobQueue, Message
from feynman_engine.jobs.states import State
from feynman_engine.jobs.store import retry_if_still_failed

_BATCH = 100  # a Legacy job's message carries the learner's text
_FAILED = job.c.lifecycle_status == State.FAILED.value  # never a cancelled job: its owner meant that


@dataclass(frozen=True)
class Choice:
    """Jobs that failed from `since` up to `until`, with one of `error_codes`. What is absent admits all."""

    since: datetime | None
    until: datetime | None
    error_codes: Collection[str]


async def retry_failed(db: Database, queue: JobQueue, choice: Choice, *, dry_run: bool) -> Counter[str]:
    """Counts by error code. The jobs are chosen once, so one that fails again is not taken twice."""
    query = select(job.c.id, job.c.error_code).where(_FAILED).order_by(job.c.created_at)
    if choice.since:
        query = query.where(job.c.finished_at >= choice.since)
    if choice.until:
        query = query.where(job.c.finished_at < choice.until)
    if choice.error_codes:
        query = query.where(job.c.error_code.in_(choice.error_codes))
    codes = {row.id: row.error_code for row in await db.execute(query)}
    if dry_run:
        return Counter(codes.values())
    ids, is_sending = list(codes), True
    retried: Counter[str] = Counter()
    for start in range(0, len(ids), _BATCH):
        attempts = await retry_if_still_failed(db, ids[start : start + _BATCH])
        retried.update(codes[attempt.id] for attempt in attempts)
        if is_sending:  # a queue that is down would cost a timeout for each batch
            is_sending = await queue.send_or_leave_to_rescuer(*map(Message.after, attempts))
    return retried


async def count_failed(db: Database) -> Counter[str]:
    query = select(job.c.error_code, func.count().label("jobs")).where(_FAILED).group_by(job.c.error_code)
    return Counter({row.error_code: row.jobs for row in await db.execute(query)})
