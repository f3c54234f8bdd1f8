"""The statements of an outbox, each built once. Every time in them is the database's."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Any
from uuid import UUID

import orjson
from sqlalchemy import (
    CTE,
    Boolean,
    ColumnElement,
    Executable,
    Float,
    Integer,
    Interval,
    Select,
    Table,
    Text,
    Uuid,
    any_,
    bindparam,
    case,
    cast,
    column,
    exists,
    func,
    literal_column,
    null,
    select,
    tuple_,
    update,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine

from feynman_engine.outbox.columns import WAITING, Status
from feynman_engine.outbox.policy import Event, Settlement

_RELEASE_BATCH = 1000


def among(value: ColumnElement[Any], query: Select[Any]) -> ColumnElement[bool]:
    """`value = ANY(ARRAY(query))` runs the query once. `IN (… LIMIT n)` may rerun it and exceed n (C2)."""
    return value == any_(func.array(query.scalar_subquery()))


@asynccontextmanager
async def unprepared(engine: AsyncEngine, isolation: str = "AUTOCOMMIT") -> AsyncIterator[AsyncConnection]:
    """An outbox grows from nothing in seconds, and a plan cached while it was empty scans all of it."""
    async with engine.connect() as connection:
        await connection.execution_options(isolation_level=isolation)
        driver: Any = (await connection.get_raw_connection()).driver_connection
        threshold, driver.prepare_threshold = driver.prepare_threshold, None
        try:
            yield connection
        finally:
            driver.prepare_threshold = threshold


class Outbox:
    """The rows of `table` in one `lane`, handled in no particular order.

    A subclass orders them through `claimable`, `consequences` and `settle`.
    """

    def __init__(self, table: Table, lane: ColumnElement[bool], *claimable: ColumnElement[bool]) -> None:
        self.table = table
        row = table.c
        due = (lane, row.status.in_(WAITING), row.next_attempt_at <= func.now(), *claimable)
        claiming = (lane, row.status == Status.CLAIMING.sql)
        token = bindparam("token", type_=Uuid)

        chosen = (
            select(row.id)
            .where(*due, row.suspect == bindparam("suspects", type_=Boolean))
            .order_by(row.next_attempt_at)
            .limit(bindparam("limit", type_=Integer))
            .with_for_update(skip_locked=True)
        )
        self.claim_statement = (
            update(table)
            .where(among(row.id, chosen.correlate(None)))
            .values(
                status=Status.CLAIMING.sql,
                claim_token=token,
                attempt_count=row.attempt_count + 1,
                updated_at=func.now(),
            )
            .returning(table)
        )
        self._claimed_with = select(table).where(*claiming, row.claim_token == token)
        self._renew = (
            update(table)
            .where(*claiming, row.claim_token == any_(bindparam("tokens", type_=ARRAY(Uuid))))
            .values(updated_at=func.now())
        )
        self._stale = (
            select(row.id, row.claim_token, row.attempt_count)
            .where(*claiming, row.updated_at < func.now() - bindparam("timeout", type_=Interval))
            .limit(_RELEASE_BATCH)
        )
        self._has_suspects = select(exists().where(*due, row.suspect))
        settled = self._fenced_update()
        self._settle = select(settled.c.id).add_cte(*self.consequences(settled))

    def _fenced_update(self) -> CTE:
        row = self.table.c
        records = func.jsonb_to_recordset(cast(bindparam("settlements", type_=Text), JSONB)).table_valued(
            column("id", Uuid),
            column("claim_token", Uuid),
            column("status", Text),
            column("retry_in", Float),
            column("suspect", Boolean),
            column("error", Text),
            column("detail", JSONB),
        )
        settlements = select(records.render_derived("settlement", with_types=True)).cte("settlements")
        new = settlements.c
        still_held = tuple_(row.status, row.claim_token).is_not_distinct_from(
            tuple_(Status.CLAIMING.sql, new.claim_token)
        )
        retry_at = func.now() + new.retry_in * literal_column("interval '1 second'")
        return (
            update(self.table)
            # The join alone is enough, but the planner guesses 100 records and may scan the table for it.
            .where(row.id == new.id, among(row.id, select(new.id).correlate(None)), still_held)
            .values(
                status=new.status,
                claim_token=null(),
                suspect=new.suspect,
                next_attempt_at=func.coalesce(retry_at, row.next_attempt_at),
                last_error=func.coalesce(new.error, row.last_error),
                delivered_at=case((new.status == Status.DELIVERED.sql, func.now())),
                updated_at=func.now(),
            )
            .returning(self.table, new.error, new.detail)
            .cte("settled")
        )

    def consequences(self, settled: CTE) -> Sequence[CTE]:
        """Further writes of the settling statement. `settled` holds the rows that passed the fence."""
        return ()

    async def claim(self, engine: AsyncEngine, token: UUID, limit: int, *, suspects: bool) -> Sequence[Event]:
        return await _rows(engine, self.claim_statement, token=token, limit=limit, suspects=suspects)

    async def claimed_with(self, engine: AsyncEngine, token: UUID) -> Sequence[Event]:
        return await _rows(engine, self._claimed_with, token=token)

    async def renew(self, engine: AsyncEngine, tokens: Sequence[UUID]) -> None:
        async with unprepared(engine) as connection:
            await connection.execute(self._renew, {"tokens": tokens})

    async def stale_claims(self, engine: AsyncEngine, older_than: float) -> Sequence[Event]:
        return await _rows(engine, self._stale, timeout=timedelta(seconds=older_than))

    async def has_suspects(self, engine: AsyncEngine) -> bool:
        return bool((await _rows(engine, self._has_suspects))[0][0])

    async def settle(self, engine: AsyncEngine, settlements: Sequence[Settlement]) -> int:
        """Returns how many passed the fence. Safe to repeat, since a write-back spends its token."""
        async with unprepared(engine) as connection:
            return await self.write_back(connection, settlements)

    async def write_back(self, connection: AsyncConnection, settlements: Sequence[Settlement]) -> int:
        result = await connection.execute(self._settle, {"settlements": orjson.dumps(settlements).decode()})
        return len(result.all())


async def _rows(engine: AsyncEngine, statement: Executable, **parameters: object) -> Sequence[Event]:
    async with unprepared(engine) as connection:
        return (await connection.execute(statement, parameters)).all()
