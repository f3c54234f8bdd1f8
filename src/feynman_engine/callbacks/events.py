"""The events that a message causes, and the envelope in which each travels."""

from typing import Any, NamedTuple
from uuid import UUID

import orjson

from feynman_engine.callbacks.intents import HANDOFF_PRIORITY, Intent
from feynman_engine.callbacks.message import Message
from feynman_engine.outbox.columns import Status
from feynman_engine.outbox.policy import Event

_ECHOED = ("channel", "open_id", "user_id", "content", "content_type", "reply_to")


class Draft(NamedTuple):
    event_type: str
    payload: dict[str, Any]


def events_of(message: Message, intent: Intent, session_id: UUID, ticket_id: UUID | None) -> list[Draft]:
    handoff = [
        Draft("handoff.triggered", {"priority": HANDOFF_PRIORITY, "reason": intent.name}),
        Draft("ticket.created", {"ticket_id": ticket_id}),
    ]
    return [
        Draft("message.received", {field: getattr(message, field) for field in _ECHOED}),
        Draft("message.processing", {"session_id": session_id}),
        Draft("intent.resolved", {"intent": intent.name, "confidence": intent.confidence}),
        *(handoff if ticket_id else []),
        Draft("reply.generated", {"reply": intent.reply}),
    ]


def envelope(event: Event) -> bytes:
    """The event as it stood before this claim: `claiming` and the claim's own attempt never show."""
    failures = event.attempt_count - 1
    members = {
        "event_id": event.id,
        "platform": event.platform,
        "event_type": event.event_type,
        "session_id": event.session_id,
        "sequence": event.sequence,
        "ticket_id": event.ticket_id,
        "source_message_id": event.source_message_id,
        "payload": event.payload,
        "status": Status.RETRYING if failures else Status.PENDING,
        "attempt_count": failures,
        "next_attempt_at": event.next_attempt_at,
        "occurred_at": event.occurred_at,
        "created_at": event.created_at,
        "updated_at": event.updated_at if failures else event.next_attempt_at,
        "last_error": event.last_error,
    }
    return orjson.dumps({name: value for name, value in members.items() if value is not None})
