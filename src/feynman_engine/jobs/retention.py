"""Deletes finished outbox rows. Jobs and what they produced are the learner's, and stay."""

from datetime import timedelta

from sqlalchemy import Interval, bindparam, func, select

from feynman_engine.db.connection import Database
from feynman_engine.db.tables import outbox_event
from feynman_engine.outbox.columns import FINISHED
from feynman_engine.outbox.store import among

_BATCH = 1000  # short transactions, whatever has piled up

_row = outbox_event.c
_old = (
    select(_row.id)
    .where(_row.status.in_(FINISHED), _row.updated_at < func.now() - bindparam("age", type_=Interval))
    .limit(_BATCH)
    .with_for_update(skip_locked=True)
)
_DELETE = outbox_event.delete().where(among(_row.id, _old.correlate(None)))


class Retention:
    def __init__(self, db: Database, days: float) -> None:
        self._db = db
        self._age = timedelta(days=days)

    async def run_once(self) -> None:
        while (await self._db.execute(_DELETE, {"age": self._age})).rowcount == _BATCH:
            pass
