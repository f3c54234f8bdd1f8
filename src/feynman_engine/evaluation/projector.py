"""Stores everything that a unified job produced, or nothing (M-AI-05 §13)."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ARRAY, Text, bindparam, exists, func, select, text

from feynman_engine.canonical import canonical_hash
from feynman_engine.db.connection import Database
from feynman_engine.db.ids import new_id
from feynman_engine.db.statements import Connection
from feynman_engine.db.tables import analysis_result, job_artifact
from feynman_engine.evaluation.definitions import UNKNOWN_BASE
from feynman_engine.evaluation.output import Output
from feynman_engine.evaluation.products import (
    COMPLETED_EVENT,
    NEW_FOCUS_ITEM,
    UPSERT_RESULT,
    completion_event,
    result_columns,
)
from feynman_engine.jobs.creation import publish
from feynman_engine.jobs.definition import Attempt
from feynman_engine.jobs.store import hold_if_running, succeed_if_running
from feynman_engine.text import trim


async def project(db: Database, attempt: Attempt, snapshot: Mapping[str, Any], output: Output) -> bool:
    """False if the job is no longer this attempt's: cancelled, taken over, or already finished."""
    async with db.transaction() as tx:
        if not await hold_if_running(tx, attempt):
            return False
        if not await _has_artifacts(tx, attempt):
            result_id = await _upsert_result(tx, attempt, output)
            focus_ids = await _upsert_focus_items(tx, attempt, snapshot, output["weaknesses"])
            await _create_artifacts(tx, attempt, result_id, focus_ids)
            await publish(
                tx, COMPLETED_EVENT, attempt.id, attempt.job_type, completion_event(attempt, output)
            )
        else:
            output = await tx.scalar(_STORED_OUTPUT, {"job_id": attempt.id})
        return await succeed_if_running(tx, attempt, output, canonical_hash(output))


_HAS_ARTIFACTS = select(exists().where(job_artifact.c.job_id == bindparam("job_id")))
_STORED_OUTPUT = select(analysis_result.c.raw_result).where(analysis_result.c.job_id == bindparam("job_id"))


async def _has_artifacts(tx: Connection, attempt: Attempt) -> bool:
    return bool(await tx.scalar(_HAS_ARTIFACTS, {"job_id": attempt.id}))


async def _upsert_result(tx: Connection, attempt: Attempt, output: Output) -> str:
    values = {"id": f"ar_{attempt.id[:24]}", **result_columns(attempt, output)}
    return str(await tx.scalar(UPSERT_RESULT, values))


# Legacy's duplicates rule out a unique index, so one user's projectors take turns (E9). The lock is a
# statement of its own because the next one must take its snapshot after the wait.
_LOCK_USER = text("SELECT pg_advisory_xact_lock(hashtext('focus_item'), hashtext(:user_id))")
# New items are a microsecond apart, so that a list keeps the model's order, as Legacy's does.
_UPSERT_FOCUS_ITEMS = text("""
WITH known AS (
    SELECT DISTINCT ON (title) id, title FROM focus_item
    WHERE user_id = :user_id AND source = :source AND title = ANY(:titles)
    ORDER BY title, created_at, id
), reopened AS (
    UPDATE focus_item SET
        status = :status,
        knowledge_base_id = CASE knowledge_base_id WHEN :unknown THEN :base ELSE knowledge_base_id END,
        knowledge_item_id = CASE knowledge_base_id WHEN :unknown THEN :item ELSE knowledge_item_id END
    WHERE id = ANY(ARRAY(SELECT id FROM known))
        AND (status <> :status OR (knowledge_base_id = :unknown AND :base <> :unknown))
), created AS (
    INSERT INTO focus_item (
        id, user_id, title, reason, suggestion, priority, status, source,
        knowledge_base_id, knowledge_item_id, created_at
    )
    SELECT id, :user_id, title, :reason, :suggestion, :priority, :status, :source,
        :base, :item, now() + place * interval '1 microsecond'
    FROM unnest(:ids, :titles) WITH ORDINALITY AS wanted (id, title, place)
    WHERE title NOT IN (SELECT title FROM known)
    RETURNING id
)
SELECT id FROM known UNION ALL SELECT id FROM created
""").bindparams(bindparam("ids", type_=ARRAY(Text)), bindparam("titles", type_=ARRAY(Text)))


async def _upsert_focus_items(
    tx: Connection, attempt: Attempt, snapshot: Mapping[str, Any], weaknesses: Sequence[str]
) -> Sequence[str]:
    titles = [title for title in dict.fromkeys(map(trim, weaknesses)) if title]
    if not titles:
        return []
    values = {
        **NEW_FOCUS_ITEM,
        "user_id": attempt.user_id,
        "ids": [new_id() for _ in titles],
        "titles": titles,
        "base": snapshot["knowledgeBaseId"],
        "item": snapshot.get("knowledgeItemId"),
        "unknown": UNKNOWN_BASE,
    }
    await tx.execute(_LOCK_USER, {"user_id": attempt.user_id})
    return [item.id for item in await tx.execute(_UPSERT_FOCUS_ITEMS, values)]


_CREATE_ARTIFACTS = job_artifact.insert().from_select(
    ["job_id", "artifact_type", "artifact_id"],
    select(
        bindparam("job", type_=Text),
        func.unnest(bindparam("types", type_=ARRAY(Text))),
        func.unnest(bindparam("ids", type_=ARRAY(Text))),
    ),
)


async def _create_artifacts(
    tx: Connection, attempt: Attempt, result_id: str, focus_ids: Sequence[str]
) -> None:
    types = ["analysis_result", *("focus_item" for _ in focus_ids)]
    await tx.execute(_CREATE_ARTIFACTS, {"job": attempt.id, "types": types, "ids": [result_id, *focus_ids]})
