"""Lists, newest first. A cursor is a position, so new rows neither shift nor repeat the later pages."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Query
from pydantic import Field
from sqlalchemy import ColumnElement, Select, Table, literal, tuple_

from feynman_engine.db.connection import Database
from feynman_engine.http.bodies import View

Item = TypeVar("Item")

Limit = Annotated[int, Query(ge=1, le=100)]
Cursor = Annotated[
    str | None, Query(pattern=r"^[0-9]{1,17}_[^\x00]{1,200}$", description="A page's `nextCursor`")
]

_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)


class Page(View, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = Field(description="Null on the last page")


async def read_page(
    db: Database, query: Select[Any], table: Table, user_id: str, limit: int, cursor: str | None
) -> dict[str, Any]:
    """One page of the rows of `query` that are the user's own (E1)."""
    row = table.c
    return await page_of(db, query.where(row.user_id == user_id), row.created_at, row.id, limit, cursor)


async def page_of(
    db: Database,
    query: Select[Any],
    time: ColumnElement[datetime],
    key: ColumnElement[str],
    limit: int,
    cursor: str | None,
) -> dict[str, Any]:
    query = query.add_columns(time.label("page_time"), key.label("page_id"))
    query = query.order_by(time.desc(), key.desc()).limit(limit + 1)
    if cursor:
        ticks, _, last_id = cursor.partition("_")
        moment = literal(_EPOCH + int(ticks) * _MICROSECOND)
        query = query.where(tuple_(time, key) < tuple_(moment, literal(last_id)))
    rows = (await db.execute(query)).rows
    last = rows[limit - 1] if len(rows) > limit else None
    next_cursor = last and f"{(last.page_time - _EPOCH) // _MICROSECOND}_{last.page_id}"
    return {"items": rows[:limit], "next_cursor": next_cursor}
