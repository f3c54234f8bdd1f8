"""Creating jobs, and the outbox rows that announce them."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import bindparam, select
from sqlalchemy.dialects.postgresql import insert

from feynman_engine.db.connection import Database
from feynman_engine.db.statements import Connection, Record
from feynman_engine.db.tables import job, job_snapshot, outbox_event
from feynman_engine.jobs.states import State, state_columns
from feynman_engine.outbox.columns import wake_relays

ENQUEUE_EVENT = "ai.job.enqueue"

_RECEIPT = (job.c.id, job.c.engine, job.c.status, job.c.lifecycle_status, job.c.request_hash)
_INSERT_JOB = (
    insert(job)
    .values(state_columns(State.QUEUED))
    .on_conflict_do_nothing(index_elements=[job.c.user_id, job.c.idempotency_key])
    .returning(*_RECEIPT)
)
_FIND_JOB = select(*_RECEIPT).where(
    job.c.user_id == bindparam("user_id"), job.c.idempotency_key == bindparam("key")
)
_INSERT_SNAPSHOT = job_snapshot.insert()
_INSERT_EVENT = outbox_event.insert().returning(wake_relays(outbox_event.c.event_type))


async def create_job(
    db: Database, values: Mapping[str, Any], snapshot: Mapping[str, Any], content_hash: str
) -> Record | None:
    """Job, snapshot and outbox row in one transaction (M-AI-05 §2). None if the user has used the key."""
    job_id = values["id"]
    async with db.transaction() as connection:
        created = (await connection.execute(_INSERT_JOB, values)).first()
        if created is None:
            return None
        stored = {"job_id": job_id, "content": snapshot, "content_hash": content_hash}
        await connection.execute(_INSERT_SNAPSHOT, stored)
        await publish(connection, ENQUEUE_EVENT, job_id, values["job_type"], {"jobId": job_id})
    return created


async def create_bare_job(db: Database, values: Mapping[str, Any]) -> Record | None:
    """The job row alone, as Legacy writes it. None if the user has used the key."""
    return (await db.execute(_INSERT_JOB, values)).first()


async def job_with_key(db: Database, user_id: str, key: str) -> Record:
    """Its own statement: an insert that waited for a rival cannot see the rival's row (E3)."""
    return (await db.execute(_FIND_JOB, {"user_id": user_id, "key": key})).one()


async def publish(
    connection: Connection, event_type: str, job_id: str, job_type: str, payload: Mapping[str, Any]
) -> None:
    event = {"event_type": event_type, "job_id": job_id, "job_type": job_type, "payload": payload}
    await connection.execute(_INSERT_EVENT, event)
