"""What the pool guarantees, whatever happens to a transaction."""

import asyncio
from contextlib import suppress

import psycopg
import pytest
from sqlalchemy import Column, Integer, MetaData, Table, select, text
from sqlalchemy.dialects.postgresql import JSONB

from feynman_engine.db.connection import Database
from feynman_harness.loop import run
from feynman_harness.waiting import wait_for

note = Table("note", MetaData(), Column("id", Integer), Column("body", JSONB))
ADD = note.insert()


@pytest.fixture
def db(database):
    database.execute("create table note (id int primary key, body jsonb)")
    db = Database(database.url, pool_size=1)
    yield db
    run(db.close())


def test_one_statement_takes_other_columns_and_values_each_time(db):
    run(db.execute(ADD, {"id": 1}))
    run(db.execute(ADD, {"id": 2, "body": {"text": "100% 叶子 :id"}}))
    run(db.execute(ADD, {"id": 3, "body": [1]}))
    found = run(db.execute(select(note).where(note.c.id.in_([1, 2])).order_by(note.c.id)))
    assert found.rows == [(1, None), (2, {"text": "100% 叶子 :id"})]


def test_an_error_rolls_back_and_keeps_the_connection(db, database):
    async def add_twice():
        async with db.transaction() as tx:
            await tx.execute_many(ADD, [{"id": 1}, {"id": 1}])

    backend = text("select pg_backend_pid()")
    before = run(db.execute(backend)).scalar()
    with pytest.raises(psycopg.errors.UniqueViolation):
        run(add_twice())
    assert run(db.execute(backend)).scalar() == before
    assert database.rows("table note") == []


@pytest.mark.parametrize("during", ["a statement", "a pause"])
def test_a_cancelled_transaction_frees_its_locks_and_its_place_in_the_pool(db, database, during):
    async def cancel_midway():
        written = asyncio.Event()

        async def write():
            async with db.transaction() as tx:
                await tx.execute(ADD, {"id": 1})
                written.set()
                await (
                    tx.execute(text("select pg_sleep(60)")) if during == "a statement" else asyncio.Future()
                )

        task = asyncio.create_task(write())
        await written.wait()
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task

    run(cancel_midway())
    wait_for(
        lambda: (
            not database.exists(
                "select from pg_locks where relation = 'note'::regclass"
                " and database = (select oid from pg_database where datname = current_database())"
            )
        ),
        "the locks to go",
    )
    assert run(db.execute(ADD, {"id": 1})).rowcount == 1
