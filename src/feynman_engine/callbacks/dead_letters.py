"""Listing the events that ran out of attempts, and sending them again."""

from collections.abc import AsyncIterator
from typing import Any
from uuid import UUID

from sqlalchemy import BigInteger, Select, delete, false, func, literal, null, select, tuple_, update

from feynman_engine.callbacks.ordering import is_next, issue_sequences
from feynman_engine.db.callback_tables import dead_letter, platform_event
from feynman_engine.db.connection import Database
from feynman_engine.outbox.columns import Status, wake_relays

_PAGE = 1000
_letter, _event = dead_letter.c, platform_event.c


def listing(platform: str | None = None) -> Select[*tuple[Any, ...]]:
    query = select(dead_letter, _event.session_id, _event.sequence).join(platform_event)
    return query.where(_letter.platform == platform.strip().lower()) if platform is not None else query


async def each(database: Database, platform: str | None = None) -> AsyncIterator[dict[str, Any]]:
    """Oldest first, which is each conversation's order. Letters that die meanwhile are left for next time."""
    began = (await database.execute(select(func.now()))).scalar()
    key = _letter.created_at, _letter.event_id
    first_page = page = listing(platform).where(_letter.created_at <= began).order_by(*key).limit(_PAGE)
    while letters := (await database.execute(page)).rows:
        for letter in letters:
            yield letter._asdict()
        page = first_page.where(tuple_(*key) > (letters[-1].created_at, letters[-1].event_id))


async def replay(database: Database, event_id: UUID) -> bool:
    """Queue it again with fresh attempts, at the tail of its conversation. False if it is no dead letter."""
    is_dead = (_event.id == event_id) & (_event.status == Status.DEAD_LETTER.sql)
    async with database.transaction() as connection:
        session_id = await connection.scalar(select(_event.session_id).where(is_dead))
        if session_id is None:
            return False
        sequence = await issue_sequences(connection, session_id, 1)
        requeue = update(platform_event).values(
            status=Status.PENDING.sql,
            sequence=sequence,
            is_head=is_next(literal(session_id), literal(sequence, BigInteger)),
            attempt_count=0,
            suspect=false(),
            last_error=null(),
            next_attempt_at=func.now(),
            updated_at=func.now(),
        )
        if not (
            await connection.execute(requeue.where(is_dead).returning(wake_relays(_event.platform)))
        ).rows:
            await connection.rollback()  # another replay got the conversation's lock first
            return False
        await connection.execute(delete(dead_letter).where(_letter.event_id == event_id))
    return True
