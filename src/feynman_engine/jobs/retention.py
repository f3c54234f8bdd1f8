"""Deletes delivered outbox rows. Dead letters wait for their replay, and jobs are the learner's."""

from datetime import timedelta

from sqlalchemy import Interval, Table, bindparam, func, select

from feynman_engine.db.connection import Database
from feynman_engine.db.tables import outbox_event
from feynman_engine.outbox.columns import Status
from feynman_engine.outbox.store import among

_BATCH = 1000  # short transactions, whatever has piled up


class Retention:
    def __init__(self, db: Database, days: float, table: Table = outbox_event) -> None:
        row = table.c
        old = (
            select(row.id)
            .where(
                row.status == Status.DELIVERED.sql,
                row.updated_at < func.now() - bindparam("age", type_=Interval),
            )
            .limit(_BATCH)
            .with_for_update(skip_locked=True)
        )
        self._delete = table.delete().where(among(row.id, old.correlate(None)))
        self._db = db
        self._age = timedelta(days=days)

    async def run_once(self) -> None:
        while (await self._db.execute(self._delete, {"age": self._age})).rowcount == _BATCH:
            pass
