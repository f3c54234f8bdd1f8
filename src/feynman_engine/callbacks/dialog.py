"""One inbound message: dedup, conversation, ticket, audit and events, all committed or none (C5)."""

from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import UUID, uuid4

from sqlalchemy import bindparam, func, select
from sqlalchemy.dialects.postgresql import insert

from feynman_engine.callbacks import ordering
from feynman_engine.callbacks.events import events_of
from feynman_engine.callbacks.intents import HANDOFF_PRIORITY, Intent, classify
from feynman_engine.callbacks.message import Message, trim_space
from feynman_engine.db.callback_tables import audit_log, conversation, message_dedup, ticket
from feynman_engine.db.connection import Database
from feynman_engine.db.statements import Connection

_new_conversation = insert(conversation)
_TAKE_TURN = _new_conversation.on_conflict_do_update(
    index_elements=["platform", "channel", "open_id"],
    set_={
        "status": _new_conversation.excluded.status,
        "turn_count": conversation.c.turn_count + 1,
        "last_message_at": func.now(),
        "updated_at": func.now(),
    },
).returning(conversation.c.id, conversation.c.turn_count, conversation.c.last_message_at)
_REMEMBER = insert(message_dedup).on_conflict_do_nothing().returning(message_dedup.c.session_id)
_RECALL = select(message_dedup.c.session_id, message_dedup.c.ticket_id, message_dedup.c.created_at).where(
    *(key == bindparam(key.name) for key in message_dedup.primary_key)
)
_OPEN_TICKET = insert(ticket)
_AUDIT = insert(audit_log)


@dataclass(frozen=True)
class Receipt:
    session_id: UUID
    ticket_id: UUID | None
    received_at: datetime


async def receive(database: Database, platform: str, message: Message) -> dict[str, object]:
    """Returns the acknowledgement, once committed. A duplicate changes nothing and gets the first one."""
    async with database.transaction() as connection:
        receipt = await _process(connection, platform, message)
    moment = receipt.received_at.astimezone(UTC).isoformat().replace("+00:00", "Z")
    reference = trim_space(message.message_id) or f"{message.open_id}:{moment}"
    return {
        "accepted": True,
        "event_id": f"{platform}:{reference}",
        "platform": platform,
        "session_id": str(receipt.session_id),
    } | ({"ticket_id": str(receipt.ticket_id)} if receipt.ticket_id else {})


async def audit_refusal(database: Database, platform: str, code: str) -> None:
    entry = {"object_type": "webhook_security", "action": "security_reject", "after_state": {"code": code}}
    await database.execute(_AUDIT, entry | {"object_id": platform, "actor_id": "system"})


async def _process(connection: Connection, platform: str, message: Message) -> Receipt:
    intent = classify(message.content)
    sender = {"platform": platform, "channel": message.channel, "open_id": message.open_id}
    first_turn = {"status": "handoff" if intent.hands_off else "idle", "turn_count": 1, "last_sequence": 0}
    # This locks the conversation, so simultaneous messages from one sender take their turns.
    session_id, turn, now = (await connection.execute(_TAKE_TURN, sender | first_turn)).one()
    receipt = Receipt(session_id, uuid4() if intent.hands_off else None, now)

    key = sender | {"message_id": message.message_id}
    if message.message_id and (first := await _earlier_receipt(connection, key, receipt)):
        await connection.rollback()  # a duplicate is no turn
        return first

    if receipt.ticket_id:
        await _open_ticket(connection, message, intent, receipt, turn)
    await _audit(connection, message, intent, receipt)
    await ordering.append(
        connection,
        events_of(message, intent, session_id, receipt.ticket_id),
        platform=platform,
        session_id=session_id,
        ticket_id=receipt.ticket_id,
        message_id=message.message_id or None,
    )
    return receipt


async def _earlier_receipt(connection: Connection, key: dict[str, str], own: Receipt) -> Receipt | None:
    if await connection.scalar(_REMEMBER, key | {"session_id": own.session_id, "ticket_id": own.ticket_id}):
        return None
    return Receipt(*(await connection.execute(_RECALL, key)).one())


async def _open_ticket(
    connection: Connection, message: Message, intent: Intent, receipt: Receipt, turn: int
) -> None:
    context = {"channel": message.channel, "open_id": message.open_id, "content": message.content}
    values = {
        "id": receipt.ticket_id,
        "session_id": receipt.session_id,
        "priority": HANDOFF_PRIORITY,
        "handoff_reason": intent.name,
        "context_snapshot": context | {"turn_count": turn},
    }
    await connection.execute(_OPEN_TICKET, values)


async def _audit(connection: Connection, message: Message, intent: Intent, receipt: Receipt) -> None:
    handoff = {"ticket_id": str(receipt.ticket_id)} if receipt.ticket_id else {}
    values = {
        "object_type": "message_processed",
        "object_id": str(receipt.session_id),
        "action": "process",
        "actor_id": message.open_id,
        "after_state": {"intent": intent.name, "reply": intent.reply} | handoff,
    }
    await connection.execute(_AUDIT, values)
