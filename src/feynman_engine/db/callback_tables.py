"""The customer-service schema, under the protocol's table names. No table has a `callback_target` (D-01)."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Identity,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB

from feynman_engine.db.tables import _now, _required, metadata
from feynman_engine.outbox.columns import add_outbox_indexes, outbox_columns


def _id() -> Column[Any]:
    return Column("id", Uuid, primary_key=True, server_default=func.gen_random_uuid())


def _owner(name: str, table: Table, **options: Any) -> Column[Any]:
    return Column(name, Uuid, ForeignKey(table.c.id, ondelete="CASCADE"), nullable=False, **options)


conversation = Table(
    "cs_sessions",
    metadata,
    _id(),
    _required("platform"),
    _required("channel"),
    _required("open_id"),
    _required("status"),
    _required("turn_count", Integer),
    # The last sequence number issued. Whoever adds or finishes an event locks this row first (C3).
    _required("last_sequence", BigInteger),
    _now("last_message_at"),
    _now("created_at"),
    _now("updated_at"),
    UniqueConstraint("platform", "channel", "open_id"),
)

message_dedup = Table(
    "cs_message_dedup",
    metadata,
    Column("platform", Text, primary_key=True),
    Column("channel", Text, primary_key=True),
    Column("open_id", Text, primary_key=True),
    Column("message_id", Text, primary_key=True),
    # What the first acknowledgement said, to say it again.
    _required("session_id", Uuid),
    Column("ticket_id", Uuid),
    _now("created_at"),
)

ticket = Table(
    "cs_tickets",
    metadata,
    _id(),
    _owner("session_id", conversation, index=True),
    _required("priority"),
    _required("status", server_default="open"),
    _required("handoff_reason"),
    _required("context_snapshot", JSONB),
    _now("created_at"),
)

audit_log = Table(
    "cs_audit_logs",
    metadata,
    _id(),
    _required("tenant_id", server_default="default"),
    _required("object_type"),
    _required("object_id"),
    _required("action"),
    _required("after_state", JSONB),
    _required("actor_id"),
    _now("created_at"),
)

platform_event = Table(
    "cs_platform_event_outbox",
    metadata,
    *outbox_columns(),
    _required("platform"),
    _required("event_type"),
    _owner("session_id", conversation),
    _required("sequence", BigInteger),
    # Set once every earlier event of the conversation is finished. Only then can it be claimed (C3).
    _required("is_head", Boolean),
    Column("ticket_id", Uuid),
    Column("source_message_id", Text),
    _required("payload", JSONB),
    _now("occurred_at"),
    UniqueConstraint("session_id", "sequence"),
    Index(None, "updated_at", postgresql_where=text("status = 'delivered'")),
)
add_outbox_indexes(platform_event, platform_event.c.platform, platform_event.c.is_head)

delivery_attempt = Table(
    "cs_platform_event_delivery_attempts",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    _owner("event_id", platform_event, index=True),
    _required("attempt_no", Integer),
    Column("response_status", Integer),
    Column("response_body", Text),
    Column("error_message", Text),
    _now("created_at"),
)

dead_letter = Table(
    "cs_platform_event_dead_letters",
    metadata,
    _owner("event_id", platform_event, primary_key=True),
    _required("platform"),
    _required("event_type"),
    _required("payload", JSONB),
    _required("attempt_count", Integer),
    Column("final_error", Text),
    _now("created_at"),
    Index(None, "created_at", "event_id"),
)
