"""The evaluation schema. A test proves that the migrations build exactly this."""

from datetime import datetime
from typing import Any

from sqlalchemy import (
    BigInteger,
    CheckConstraint,
    Column,
    DateTime,
    Double,
    ForeignKey,
    Identity,
    Index,
    Integer,
    MetaData,
    Numeric,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB

from feynman_engine.outbox.columns import add_outbox_indexes, outbox_columns

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
        "ix": "%(table_name)s_%(column_0_N_name)s_idx",
    }
)


def _required(name: str, kind: Any = Text, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def _now(name: str) -> Column[datetime]:
    return _required(name, DateTime(timezone=True), server_default=func.now())


def _job_id(**options: Any) -> Column[str]:
    return Column("job_id", Text, ForeignKey("ai_job.id", ondelete="CASCADE"), nullable=False, **options)


def _paged_by_user() -> Index:
    return Index(None, "user_id", "created_at", "id")


knowledge_item = Table(
    "knowledge_item",
    metadata,
    Column("id", Text, primary_key=True),
    _required("user_id"),
    _required("knowledge_base_id"),
    _required("title"),
    _required("content"),
    _now("created_at"),
    _paged_by_user(),
)

reference_material = Table(
    "reference_material",
    metadata,
    Column("id", Text, primary_key=True),
    Column(
        "knowledge_item_id",
        Text,
        ForeignKey("knowledge_item.id", ondelete="CASCADE"),
        nullable=False,
        index=True,
    ),
    _required("title"),
    _required("summary"),
    Column("content", Text),  # the full text, which never enters a snapshot (M-AI-05 §3.1)
    _now("created_at"),
)

job = Table(
    "ai_job",
    metadata,
    Column("id", Text, primary_key=True),
    _required("user_id"),
    _required("job_type"),
    _required("engine"),
    _required("status"),  # Legacy's word for lifecycle_status (M-AI-05 §8)
    _required("lifecycle_status"),
    _required("queue_name"),
    _required("input_schema_version"),
    Column("trigger_type", Text),
    Column("target_type", Text),
    Column("target_id", Text),
    Column("idempotency_key", Text),  # null on a Legacy repeat: the first job keeps the key (E6)
    Column("request_hash", Text),  # tells a repeat from a key reused for other content (E2)
    Column("session_id", Text),
    Column("answer_id", Text),
    Column("queue_payload", JSONB(none_as_null=True)),  # Legacy only: what the rescuer sends again
    _required("attempt_count", Integer, server_default="0"),
    _required("fence", Integer, server_default="0"),
    Column("lease_expires_at", DateTime(timezone=True)),
    Column("validated_output", JSONB(none_as_null=True)),
    Column("output_hash", Text),
    Column("error_code", Text),
    Column("error_message", Text),
    _now("queued_at"),
    Column("started_at", DateTime(timezone=True)),
    Column("finished_at", DateTime(timezone=True)),
    _now("created_at"),
    UniqueConstraint("user_id", "idempotency_key"),
    CheckConstraint(
        "lifecycle_status IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')",
        name="ai_job_lifecycle_status_check",
    ),
    _paged_by_user(),
    # Neither names lifecycle_status, or a guarded write by id could be planned as a scan of the backlog.
    Index("ai_job_queued_idx", "queued_at", "id", postgresql_where=text("status = 'pending'")),
    Index("ai_job_leased_idx", "lease_expires_at", postgresql_where=text("lease_expires_at IS NOT NULL")),
)

job_snapshot = Table(
    "ai_job_snapshot",
    metadata,
    _job_id(primary_key=True),
    _required("content", JSONB),
    _required("content_hash"),
    _now("created_at"),
)

job_artifact = Table(
    "ai_job_artifact",
    metadata,
    _job_id(primary_key=True),
    Column("artifact_type", Text, primary_key=True),
    Column("artifact_id", Text, primary_key=True),
    _now("created_at"),
)

outbox_event = Table(
    "outbox_event",
    metadata,
    *outbox_columns(),
    _required("event_type"),
    _job_id(index=True),
    _required("job_type"),
    _required("payload", JSONB),
    Index(
        "outbox_event_finished_idx",
        "updated_at",
        postgresql_where=text("status IN ('delivered', 'dead_letter')"),
    ),
)
add_outbox_indexes(outbox_event, outbox_event.c.event_type)

task_log = Table(
    "task_log",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    _job_id(index=True),
    _required("queue_name"),
    _required("status"),
    _now("created_at"),
)

analysis_result = Table(
    "analysis_result",
    metadata,
    Column("id", Text, primary_key=True),
    _required("user_id"),
    _job_id(unique=True),
    _required("summary"),
    _required("mastery_score", Integer),
    _required("strengths", JSONB),
    _required("weaknesses", JSONB),
    _required("suggestions", JSONB),
    Column("next_actions", JSONB(none_as_null=True)),
    _required("raw_result", JSONB),
    _now("created_at"),
)

focus_item = Table(
    "focus_item",
    metadata,
    Column("id", Text, primary_key=True),
    _required("user_id"),
    _required("title"),
    _required("reason"),
    _required("suggestion"),
    _required("priority"),
    _required("status"),
    _required("source"),
    _required("knowledge_base_id"),
    Column("knowledge_item_id", Text),
    _now("created_at"),
    Index(None, "user_id", "title"),  # not unique: Legacy writes duplicates, also after a rollback (E9)
    _paged_by_user(),
)

review_card = Table(
    "review_card",
    metadata,
    Column("id", Text, primary_key=True),
    _required("user_id"),
    Column("knowledge_item_id", Text),
    _required("front_text"),
    _required("back_text"),
    _required("difficulty"),
    _required("status"),
    _required("interval_days", Integer),
    _required("ease_factor", Double),
    _required("repetition_count", Integer),
    _required("lapse_count", Integer),
    _required("schedule_state"),
    _now("next_review_at"),
    _now("created_at"),
    _paged_by_user(),
)

review_card_receipt = Table(
    "review_card_receipt",
    metadata,
    _job_id(primary_key=True),
    _now("created_at"),
)

usage_log = Table(
    "usage_log",
    metadata,
    Column("id", Uuid, primary_key=True),
    _required("user_id"),
    Column(
        "job_id", Text, index=True
    ),  # no foreign key: the bill outlives the job, and never waits for its lock
    _required("feature"),
    _required("tier"),
    _required("provider"),
    _required("model"),
    _required("prompt_version"),
    _required("outcome"),
    Column("http_status", Integer),
    Column("prompt_tokens", BigInteger),
    Column("completion_tokens", BigInteger),
    Column("cached_tokens", BigInteger),
    Column("reasoning_tokens", BigInteger),
    Column("cost", Numeric),
    _required("latency_ms", Integer),
    _now("created_at"),
)
