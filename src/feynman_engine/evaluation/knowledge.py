"""Knowledge items and their reference materials. Every read is the owner's (E7)."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import bindparam, func, select, text
from sqlalchemy.dialects.postgresql import JSONB, aggregate_order_by

from feynman_engine.db.connection import Database
from feynman_engine.db.ids import new_id
from feynman_engine.db.statements import Record
from feynman_engine.db.tables import knowledge_item, reference_material
from feynman_engine.evaluation.submission import Submission
from feynman_engine.text import WHITESPACE, trim

_item, _material = knowledge_item.c, reference_material.c

_summary = func.jsonb_build_object(
    text("'id'"), _material.id, text("'title'"), _material.title, text("'summary'"), _material.summary
)
_SUMMARIES = (
    select(
        func.coalesce(func.jsonb_agg(aggregate_order_by(_summary, _material.id)), text("'[]'"), type_=JSONB)
    )
    .where(_material.knowledge_item_id == _item.id)
    .scalar_subquery()
    .label("reference_materials")
)
ITEMS = select(knowledge_item, _SUMMARIES)
_OWNED = select(_item.id, _item.knowledge_base_id, _SUMMARIES).where(_item.user_id == bindparam("user_id"))
_BY_ID = _OWNED.where(_item.id == bindparam("item_id"))
_BY_TEXT = _OWNED.where(
    func.btrim(_item.title, WHITESPACE) == bindparam("title"),
    func.btrim(_item.content, WHITESPACE) == bindparam("content"),
).limit(2)
_INSERT_ITEM, _INSERT_MATERIAL = knowledge_item.insert(), reference_material.insert()
_CREATED = ITEMS.where(_item.id == bindparam("item_id"))


class UnknownItem(Exception):
    """No such item, or another user's: the caller must not learn which."""


async def named_item(db: Database, submission: Submission) -> Record | None:
    if submission.knowledge_item_id is None:
        return None
    values = {"user_id": submission.user_id, "item_id": trim(submission.knowledge_item_id)}
    item = (await db.execute(_BY_ID, values)).first()
    if item is None:
        raise UnknownItem
    return item


async def matching_item(db: Database, submission: Submission) -> Record | None:
    """The caller's item with this title and content, if there is exactly one."""
    values = {
        "user_id": submission.user_id,
        "title": trim(submission.title),
        "content": trim(submission.content),
    }
    matches = (await db.execute(_BY_TEXT, values)).rows
    return matches[0] if len(matches) == 1 else None


async def create_item(
    db: Database, values: Mapping[str, Any], materials: Sequence[Mapping[str, Any]]
) -> Record:
    item_id = new_id()
    async with db.transaction() as connection:
        await connection.execute(_INSERT_ITEM, {**values, "id": item_id})
        rows = [{**material, "id": new_id(), "knowledge_item_id": item_id} for material in materials]
        await connection.execute_many(_INSERT_MATERIAL, rows)
        return (await connection.execute(_CREATED, {"item_id": item_id})).one()
