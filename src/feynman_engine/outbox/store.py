"""The statements of an outbox, each built once. Every time in them is the database's."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

import orjson
from sqlalchemy import (
    CTE,
    Boolean,
    ClauseElement,
    Column,
    ColumnElement,
    Float,
    Integer,
    Interval,
    Select,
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

from feynman_engine.db.connection import Database
from feynman_engine.db.statements import Connection
from feynman_engine.outbox.columns import WAITING, Status
from feynman_engine.outbox.policy import Event, Settlement

_RELEASE_BATCH = 1000


def among(value: ColumnElement[Any], query: Select[Any]) -> ColumnElement[bool]:
    """`value = ANY(ARRAY(query))` runs the query once. `IN (… LIMIT n)` may rerun it and exceed n (C2)."""
    return value == any_(func.array(query.scalar_subquery()))


class Outbox:
    """One lane of a table, the rows whose column `by` is `name`, handled in no particular order.

    A subclass orders them through `claimable`, `consequences` and `settle`.
    """

    def __init__(self, by: Column[str], name: str, *claimable: ColumnElement[bool]) -> None:
        self.table = table = by.table
        self.lane = name
        row, lane = table.c, by == name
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

    async def claim(self, db: Database, token: UUID, limit: int, *, suspects: bool) -> Sequence[Event]:
        return await _rows(db, self.claim_statement, token=token, limit=limit, suspects=suspects)

    async def claimed_with(self, db: Database, token: UUID) -> Sequence[Event]:
        return await _rows(db, self._claimed_with, token=token)

    async def renew(self, db: Database, tokens: Sequence[UUID]) -> None:
        await _rows(db, self._renew, tokens=tokens)

    async def stale_claims(self, db: Database, older_than: float) -> Sequence[Event]:
        return await _rows(db, self._stale, timeout=timedelta(seconds=older_than))

    async def has_suspects(self, db: Database) -> bool:
        return bool((await _rows(db, self._has_suspects))[0][0])

    async def settle(self, db: Database, settlements: Sequence[Settlement]) -> int:
        """Returns how many passed the fence. Safe to repeat, since a write-back spends its token."""
        return await self.write_back(db, settlements)

    async def write_back(self, on: Database | Connection, settlements: Sequence[Settlement]) -> int:
        return len(await _rows(on, self._settle, settlements=orjson.dumps(settlements).decode()))


async def _rows(on: Database | Connection, statement: ClauseElement, **values: object) -> Sequence[Event]:
    """Never prepared: an outbox grows from nothing in seconds, and a plan cached while empty scans it all."""
    return (await on.execute(statement, values, prepare=False)).rows
