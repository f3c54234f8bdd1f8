"""Evaluation jobs and what they produce."""

from datetime import datetime

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0001"
down_revision = None


def _text(name: str) -> sa.Column[str]:
    return sa.Column(name, sa.Text, nullable=False)


def _now(name: str) -> sa.Column[datetime]:
    return sa.Column(name, sa.DateTime(timezone=True), server_default=sa.func.now(), nullable=False)


def upgrade() -> None:
    op.create_table(
        "ai_job",
        _text("id"),
        _text("user_id"),
        _text("job_type"),
        _text("engine"),
        _text("status"),
        _text("lifecycle_status"),
        _text("queue_name"),
        _text("input_schema_version"),
        sa.Column("trigger_type", sa.Text),
        sa.Column("target_type", sa.Text),
        sa.Column("target_id", sa.Text),
        sa.Column("idempotency_key", sa.Text),
        sa.Column("request_hash", sa.Text),
        sa.Column("session_id", sa.Text),
        sa.Column("answer_id", sa.Text),
        sa.Column("queue_payload", JSONB),
        sa.Column("attempt_count", sa.Integer(), server_default="0", nullable=False),
        sa.Column("fence", sa.Integer(), server_default="0", nullable=False),
        sa.Column("lease_expires_at", sa.DateTime(timezone=True)),
        sa.Column("validated_output", JSONB),
        sa.Column("output_hash", sa.Text),
        sa.Column("error_code", sa.Text),
        sa.Column("error_message", sa.Text),
        _now("queued_at"),
        sa.Column("started_at", sa.DateTime(timezone=True)),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
        _now("created_at"),
        sa.CheckConstraint(
            "lifecycle_status IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')",
            name="ai_job_lifecycle_status_check",
        ),
        sa.PrimaryKeyConstraint("id", name="ai_job_pkey"),
        sa.UniqueConstraint("user_id", "idempotency_key", name="ai_job_user_id_idempotency_key_key"),
    )
    op.create_index(
        "ai_job_leased_idx",
        "ai_job",
        ["lease_expires_at"],
        postgresql_where=sa.text("lease_expires_at IS NOT NULL"),
    )
    op.create_index(
        "ai_job_queued_idx", "ai_job", ["queued_at", "id"], postgresql_where=sa.text("status = 'pending'")
    )
    op.create_index("ai_job_user_id_created_at_id_idx", "ai_job", ["user_id", "created_at", "id"])
    op.create_table(
        "focus_item",
        _text("id"),
        _text("user_id"),
        _text("title"),
        _text("reason"),
        _text("suggestion"),
        _text("priority"),
        _text("status"),
        _text("source"),
        _text("knowledge_base_id"),
        sa.Column("knowledge_item_id", sa.Text),
        _now("created_at"),
        sa.PrimaryKeyConstraint("id", name="focus_item_pkey"),
    )
    op.create_index("focus_item_user_id_created_at_id_idx", "focus_item", ["user_id", "created_at", "id"])
    op.create_index("focus_item_user_id_title_idx", "focus_item", ["user_id", "title"])
    op.create_table(
        "knowledge_item",
        _text("id"),
        _text("user_id"),
        _text("knowledge_base_id"),
        _text("title"),
        _text("content"),
        _now("created_at"),
        sa.PrimaryKeyConstraint("id", name="knowledge_item_pkey"),
    )
    op.create_index(
        "knowledge_item_user_id_created_at_id_idx", "knowledge_item", ["user_id", "created_at", "id"]
    )
    op.create_table(
        "review_card",
        _text("id"),
        _text("user_id"),
        sa.Column("knowledge_item_id", sa.Text),
        _text("front_text"),
        _text("back_text"),
        _text("difficulty"),
        _text("status"),
        sa.Column("interval_days", sa.Integer(), nullable=False),
        sa.Column("ease_factor", sa.Double(), nullable=False),
        sa.Column("repetition_count", sa.Integer(), nullable=False),
        sa.Column("lapse_count", sa.Integer(), nullable=False),
        _text("schedule_state"),
        _now("next_review_at"),
        _now("created_at"),
        sa.PrimaryKeyConstraint("id", name="review_card_pkey"),
    )
    op.create_index("review_card_user_id_created_at_id_idx", "review_card", ["user_id", "created_at", "id"])
    op.create_table(
        "usage_log",
        sa.Column("id", sa.Uuid(), nullable=False),
        _text("user_id"),
        sa.Column("job_id", sa.Text),
        _text("feature"),
        _text("tier"),
        _text("provider"),
        _text("model"),
        _text("prompt_version"),
        _text("outcome"),
        sa.Column("http_status", sa.Integer()),
        sa.Column("prompt_tokens", sa.BigInteger()),
        sa.Column("completion_tokens", sa.BigInteger()),
        sa.Column("cached_tokens", sa.BigInteger()),
        sa.Column("reasoning_tokens", sa.BigInteger()),
        sa.Column("cost", sa.Numeric()),
        sa.Column("latency_ms", sa.Integer(), nullable=False),
        _now("created_at"),
        sa.PrimaryKeyConstraint("id", name="usage_log_pkey"),
    )
    op.create_index("usage_log_job_id_idx", "usage_log", ["job_id"])
    op.create_table(
        "ai_job_artifact",
        _text("job_id"),
        _text("artifact_type"),
        _text("artifact_id"),
        _now("created_at"),
        sa.ForeignKeyConstraint(
            ["job_id"], ["ai_job.id"], name="ai_job_artifact_job_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("job_id", "artifact_type", "artifact_id", name="ai_job_artifact_pkey"),
    )
    op.create_table(
        "ai_job_snapshot",
        _text("job_id"),
        sa.Column("content", JSONB, nullable=False),
        _text("content_hash"),
        _now("created_at"),
        sa.ForeignKeyConstraint(
            ["job_id"], ["ai_job.id"], name="ai_job_snapshot_job_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("job_id", name="ai_job_snapshot_pkey"),
    )
    op.create_table(
        "analysis_result",
        _text("id"),
        _text("user_id"),
        _text("job_id"),
        _text("summary"),
        sa.Column("mastery_score", sa.Integer(), nullable=False),
        sa.Column("strengths", JSONB, nullable=False),
        sa.Column("weaknesses", JSONB, nullable=False),
        sa.Column("suggestions", JSONB, nullable=False),
        sa.Column("next_actions", JSONB),
        sa.Column("raw_result", JSONB, nullable=False),
        _now("created_at"),
        sa.ForeignKeyConstraint(
            ["job_id"], ["ai_job.id"], name="analysis_result_job_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="analysis_result_pkey"),
        sa.UniqueConstraint("job_id", name="analysis_result_job_id_key"),
    )
    op.create_table(
        "outbox_event",
        sa.Column("id", sa.Uuid(), server_default=sa.text("gen_random_uuid()"), nullable=False),
        sa.Column("status", sa.String(length=16), server_default="pending", nullable=False),
        sa.Column("attempt_count", sa.Integer(), server_default="0", nullable=False),
        sa.Column("claim_token", sa.Uuid()),
        sa.Column("suspect", sa.Boolean(), server_default=sa.false(), nullable=False),
        _now("next_attempt_at"),
        sa.Column("last_error", sa.Text),
        sa.Column("delivered_at", sa.DateTime(timezone=True)),
        _now("created_at"),
        _now("updated_at"),
        _text("event_type"),
        _text("job_id"),
        _text("job_type"),
        sa.Column("payload", JSONB, nullable=False),
        sa.CheckConstraint(
            "status IN ('pending', 'claiming', 'retrying', 'delivered', 'dead_letter')",
            name="chk_outbox_event_status",
        ),
        sa.ForeignKeyConstraint(
            ["job_id"], ["ai_job.id"], name="outbox_event_job_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="outbox_event_pkey"),
    )
    op.create_index(
        "ix_outbox_event_claiming",
        "outbox_event",
        ["event_type", "updated_at"],
        postgresql_where=sa.text("status = 'claiming'"),
    )
    op.create_index(
        "ix_outbox_event_due",
        "outbox_event",
        ["event_type", "suspect", "next_attempt_at"],
        postgresql_where=sa.text("status IN ('pending', 'retrying')"),
    )
    op.create_index(
        "outbox_event_finished_idx",
        "outbox_event",
        ["updated_at"],
        postgresql_where=sa.text("status IN ('delivered', 'dead_letter')"),
    )
    op.create_index("outbox_event_job_id_idx", "outbox_event", ["job_id"])
    op.create_table(
        "reference_material",
        _text("id"),
        _text("knowledge_item_id"),
        _text("title"),
        _text("summary"),
        sa.Column("content", sa.Text),
        _now("created_at"),
        sa.ForeignKeyConstraint(
            ["knowledge_item_id"],
            ["knowledge_item.id"],
            name="reference_material_knowledge_item_id_fkey",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name="reference_material_pkey"),
    )
    op.create_index("reference_material_knowledge_item_id_idx", "reference_material", ["knowledge_item_id"])
    op.create_table(
        "review_card_receipt",
        _text("job_id"),
        _now("created_at"),
        sa.ForeignKeyConstraint(
            ["job_id"], ["ai_job.id"], name="review_card_receipt_job_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("job_id", name="review_card_receipt_pkey"),
    )
    op.create_table(
        "task_log",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        _text("job_id"),
        _text("queue_name"),
        _text("status"),
        _now("created_at"),
        sa.ForeignKeyConstraint(["job_id"], ["ai_job.id"], name="task_log_job_id_fkey", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="task_log_pkey"),
    )
    op.create_index("task_log_job_id_idx", "task_log", ["job_id"])
