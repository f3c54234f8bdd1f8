"""Every change of a job's state. Each carries its guard in its name, and uses the database's clock."""

from collections.abc import Collection, Mapping
from datetime import timedelta
from typing import Any

from sqlalchemy import (
    ARRAY,
    Integer,
    Interval,
    Text,
    Update,
    any_,
    bindparam,
    func,
    null,
    select,
    text,
    tuple_,
)

from feynman_engine.db.connection import Database
from feynman_engine.db.statements import Connection
from feynman_engine.db.tables import job, job_snapshot
from feynman_engine.jobs.definition import Attempt, JobFailure
from feynman_engine.jobs.states import State, state_columns
from feynman_engine.outbox.store import among
from feynman_engine.text import storable

ATTEMPT_COLUMNS = (
    job.c.id,
    job.c.job_type,
    job.c.fence,
    job.c.attempt_count,
    job.c.user_id,
    job.c.session_id,
    job.c.answer_id,
    job.c.queue_payload,
)

_THIS_JOB = job.c.id == bindparam("job")
_RUNNING = job.c.lifecycle_status == State.RUNNING.value
_HELD = _THIS_JOB & _RUNNING & (job.c.fence == bindparam("held_fence"))
_LATER = func.now() + bindparam("wait", type_=Interval)
_NO_ERROR = {"error_code": null(), "error_message": null()}


def _move_to(state: State, **values: Any) -> Update:
    return job.update().values({"lease_expires_at": null(), **state_columns(state), **values})


_LOCK = (
    _move_to(
        State.RUNNING,
        fence=job.c.fence + 1,
        attempt_count=job.c.attempt_count + 1,
        lease_expires_at=_LATER,
        started_at=func.now(),
    )
    .where(_THIS_JOB, job.c.lifecycle_status == State.QUEUED.value)
    .returning(
        *ATTEMPT_COLUMNS,
        select(job_snapshot.c.content)
        .where(job_snapshot.c.job_id == bindparam("job"))
        .scalar_subquery()
        .label("snapshot"),
    )
)
_HOLD = select(job.c.id).where(_HELD).with_for_update(key_share=True)
_SUCCEED = _move_to(State.SUCCEEDED, finished_at=func.now(), **_NO_ERROR).where(_HELD)
_FAIL = _move_to(State.FAILED, finished_at=func.now()).where(_HELD)
_REQUEUE = _move_to(State.QUEUED, queued_at=_LATER).where(_HELD)
_HAND_BACK = _move_to(State.QUEUED, queued_at=func.now(), attempt_count=job.c.attempt_count - 1).where(_HELD)
_CANCEL = _move_to(
    State.CANCELLED, finished_at=func.now(), error_code="cancelled", error_message="The job was cancelled"
).where(_THIS_JOB, job.c.lifecycle_status.in_([State.QUEUED.value, State.RUNNING.value]))
_START_AFRESH = _move_to(
    State.QUEUED,
    fence=job.c.fence + 1,
    attempt_count=0,
    queued_at=func.now(),
    finished_at=null(),
    **_NO_ERROR,
).returning(*ATTEMPT_COLUMNS)
_RETRY = _START_AFRESH.where(
    _THIS_JOB, job.c.lifecycle_status.in_([State.FAILED.value, State.CANCELLED.value])
)

# A postponed job keeps its queued_at, which is how long it has waited.
_WITHIN_LIMIT = job.c.queued_at > func.now() - bindparam("limit", type_=Interval)
_POSTPONE = _move_to(State.QUEUED, attempt_count=job.c.attempt_count - 1).where(_HELD, _WITHIN_LIMIT)
_waited_out = (
    select(job.c.id)
    .where(text("status = 'pending'"), ~_WITHIN_LIMIT)
    .with_for_update(key_share=True, skip_locked=True)
)
_GIVE_UP = _move_to(State.FAILED, finished_at=func.now()).where(among(job.c.id, _waited_out.correlate(None)))

_ids = bindparam("jobs", type_=ARRAY(Text))
_RETRY_MANY = _START_AFRESH.where(job.c.id == any_(_ids), job.c.lifecycle_status == State.FAILED.value)
_pairs = (
    func.unnest(_ids, bindparam("fences", type_=ARRAY(Integer))).table_valued("id", "fence").render_derived()
)
_ALL_HELD = (job.c.id == any_(_ids), _RUNNING, tuple_(job.c.id, job.c.fence).in_(select(_pairs)))
_STILL_HELD = select(job.c.id, job.c.fence).where(*_ALL_HELD)
# A locked row is being projected or cancelled. Waiting for it would let every other lease run out.
_unlocked = select(job.c.id).where(*_ALL_HELD).with_for_update(key_share=True, skip_locked=True)
_RENEW = job.update().where(among(job.c.id, _unlocked.correlate(None))).values(lease_expires_at=_LATER)


async def lock_if_queued(db: Database, job_id: str, lease_seconds: float) -> Attempt | None:
    """Attempts are counted here, so a job that kills its worker still runs out of them."""
    row = (await db.execute(_LOCK, {"job": job_id, "wait": timedelta(seconds=lease_seconds)})).first()
    return None if row is None else Attempt(**row._asdict())


async def hold_if_running(connection: Connection, attempt: Attempt) -> bool:
    """Lock the row until commit, so that a cancel or a rescue comes wholly before or wholly after (E12)."""
    return (await connection.execute(_HOLD, _held(attempt))).first() is not None


async def succeed_if_running(
    connection: Connection, attempt: Attempt, output: Mapping[str, Any] | None, output_hash: str | None
) -> bool:
    values = _held(attempt, validated_output=output, output_hash=output_hash)
    return bool((await connection.execute(_SUCCEED, values)).rowcount)


async def fail_if_running(db: Database, attempt: Attempt, failure: JobFailure) -> bool:
    return bool((await db.execute(_FAIL, _held(attempt, **_error(failure)))).rowcount)


async def requeue_if_running(
    db: Database, attempt: Attempt, failure: JobFailure, wait_seconds: float
) -> bool:
    values = _held(attempt, wait=timedelta(seconds=wait_seconds), **_error(failure))
    return bool((await db.execute(_REQUEUE, values)).rowcount)


async def hand_back_if_running(db: Database, attempt: Attempt) -> bool:
    """A shutdown is no fault of the job, so it gets its attempt back."""
    return bool((await db.execute(_HAND_BACK, _held(attempt))).rowcount)


async def postpone_if_running(db: Database, attempt: Attempt, failure: JobFailure, limit: timedelta) -> bool:
    """An outage is no fault of the job either. False once it has waited for `limit`."""
    return bool((await db.execute(_POSTPONE, _held(attempt, limit=limit, **_error(failure)))).rowcount)


async def fail_if_queued_for(db: Database, limit: timedelta, failure: JobFailure) -> int:
    return (await db.execute(_GIVE_UP, {"limit": limit, **_error(failure)})).rowcount


async def cancel_if_unfinished(db: Database, job_id: str) -> bool:
    return bool((await db.execute(_CANCEL, {"job": job_id})).rowcount)


async def retry_if_failed(db: Database, job_id: str) -> Attempt | None:
    """The same job with fresh attempts (E17). A cancelled job counts as failed, as in M-AI-05 §8.2."""
    row = (await db.execute(_RETRY, {"job": job_id})).first()
    return None if row is None else Attempt(**row._asdict())


async def retry_if_still_failed(db: Database, job_ids: list[str]) -> list[Attempt]:
    return [Attempt(**row._asdict()) for row in await db.execute(_RETRY_MANY, {"jobs": job_ids})]


async def no_longer_held(db: Database, attempts: Collection[Attempt]) -> list[Attempt]:
    held = {tuple(row) for row in await db.execute(_STILL_HELD, _all_held(attempts))}
    return [attempt for attempt in attempts if (attempt.id, attempt.fence) not in held]


async def renew_if_running(db: Database, attempts: Collection[Attempt], lease_seconds: float) -> None:
    await db.execute(_RENEW, {**_all_held(attempts), "wait": timedelta(seconds=lease_seconds)})


def _held(attempt: Attempt, **values: Any) -> dict[str, Any]:
    return {"job": attempt.id, "held_fence": attempt.fence, **values}


def _all_held(attempts: Collection[Attempt]) -> dict[str, Any]:
    return {"jobs": [attempt.id for attempt in attempts], "fences": [attempt.fence for attempt in attempts]}


def _error(failure: JobFailure) -> dict[str, str]:
    return {"error_code": failure.code, "error_message": storable(str(failure))}
