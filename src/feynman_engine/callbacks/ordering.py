"""The ordered outbox (C3). A conversation's head is decided when writing, so a claim reads no backlog.

Adding events and finishing one both lock the conversation first and then look in a later statement.
So either the finisher sees the new event and promotes it, or the writer sees that nothing is outstanding.
"""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

import orjson
from sqlalchemy import (
    CTE,
    BigInteger,
    ColumnElement,
    Integer,
    Text,
    Uuid,
    any_,
    bindparam,
    cast,
    column,
    exists,
    func,
    select,
    true,
    update,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB, insert

from feynman_engine.callbacks.events import Draft
from feynman_engine.db.callback_tables import conversation, dead_letter, delivery_attempt, platform_event
from feynman_engine.db.connection import Database
from feynman_engine.db.statements import Connection
from feynman_engine.outbox.columns import FINISHED, Status, wake_relays
from feynman_engine.outbox.policy import Settlement
from feynman_engine.outbox.store import Outbox, among

_event = platform_event.c


def is_next(session_id: ColumnElement[Any], sequence: ColumnElement[Any]) -> ColumnElement[bool]:
    """Events finish in order, so nothing is outstanding if the one just before is finished or gone."""
    earlier = platform_event.alias("earlier").c
    return ~exists().where(
        earlier.session_id == session_id, earlier.sequence == sequence - 1, earlier.status.not_in(FINISHED)
    )


def _append_statement() -> Any:
    session_id = bindparam("conversation", type_=Uuid)
    first = bindparam("first", type_=BigInteger)
    drafts = (
        func.jsonb_to_recordset(cast(bindparam("drafts", type_=Text), JSONB))
        .table_valued(column("event_type", Text), column("payload", JSONB), column("sequence", BigInteger))
        .render_derived("draft", with_types=True)
    )
    values = {
        "platform": bindparam("to", type_=Text),
        "session_id": session_id,
        "ticket_id": bindparam("ticket", type_=Uuid),
        "source_message_id": bindparam("message", type_=Text),
        "is_head": (drafts.c.sequence == first) & is_next(session_id, first),
        **drafts.c,
    }
    added = insert(platform_event).from_select(list(values), select(*values.values()))
    return added.returning(wake_relays(_event.platform))


_APPEND = _append_statement()
_ISSUE_SEQUENCES = (
    update(conversation)
    .where(conversation.c.id == bindparam("conversation"))
    .values(last_sequence=conversation.c.last_sequence + bindparam("count", type_=Integer))
    .returning(conversation.c.last_sequence)
)
_LOCK_CONVERSATIONS = (
    select(conversation.c.id)
    .where(
        among(
            conversation.c.id,
            select(_event.session_id).where(_event.id == any_(bindparam("events", type_=ARRAY(Uuid)))),
        )
    )
    .order_by(conversation.c.id)  # one order for everybody, so no deadlock
    .with_for_update(key_share=True)
)


async def issue_sequences(connection: Connection, session_id: UUID, count: int) -> int:
    """Lock the conversation until commit and return the first of `count` new sequence numbers."""
    result = await connection.execute(_ISSUE_SEQUENCES, {"conversation": session_id, "count": count})
    return int(result.scalar()) - count + 1


async def append(
    connection: Connection,
    drafts: Sequence[Draft],
    *,
    platform: str,
    session_id: UUID,
    ticket_id: UUID | None,
    message_id: str | None,
) -> None:
    first = await issue_sequences(connection, session_id, len(drafts))
    numbered = [draft._asdict() | {"sequence": sequence} for sequence, draft in enumerate(drafts, first)]
    source = {"to": platform, "conversation": session_id, "ticket": ticket_id, "message": message_id}
    await connection.execute(_APPEND, source | {"first": first, "drafts": orjson.dumps(numbered).decode()})


class CallbackOutbox(Outbox):
    def __init__(self, platform: str) -> None:
        super().__init__(_event.platform, platform, _event.is_head)

    def consequences(self, settled: CTE) -> Sequence[CTE]:
        return _record_attempts(settled), _record_dead_letters(settled), _promote_successors(settled)

    async def settle(self, db: Database, settlements: Sequence[Settlement]) -> int:
        async with db.transaction() as connection:
            events = [each.id for each in settlements]
            await connection.execute(_LOCK_CONVERSATIONS, {"events": events}, prepare=False)
            return await self.write_back(connection, settlements)


def _record_attempts(settled: CTE) -> CTE:
    done = settled.c
    values = {
        "event_id": done.id,
        "attempt_no": done.attempt_count,
        "response_status": done.detail["status"].as_integer(),
        "response_body": done.detail["body"].as_string(),
        "error_message": done.error,
    }
    return insert(delivery_attempt).from_select(list(values), select(*values.values())).cte("attempts")


def _record_dead_letters(settled: CTE) -> CTE:
    done = settled.c
    values = {
        "event_id": done.id,
        "platform": done.platform,
        "event_type": done.event_type,
        "payload": done.payload,
        "attempt_count": done.attempt_count,
        "final_error": done.error,
    }
    dead = select(*values.values()).where(done.status == Status.DEAD_LETTER.sql)
    added = insert(dead_letter).from_select(list(values), dead)
    again = {name: added.excluded[name] for name in ("attempt_count", "final_error", "created_at")}
    return added.on_conflict_do_update(index_elements=["event_id"], set_=again).cte("dead_letters")


def _promote_successors(settled: CTE) -> CTE:
    """A retry keeps its conversation waiting. A delivery or a dead letter lets it go on."""
    done = settled.c
    return (
        update(platform_event)
        .where(done.status.in_(FINISHED), _event.session_id == done.session_id)
        .where(_event.sequence == done.sequence + 1)
        .values(is_head=true())
        .cte("promoted")
    )
