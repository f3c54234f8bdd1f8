"""The connection pool, and the two ways to use it: a transaction, or one statement that commits itself."""

import asyncio
import itertools
import select
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import orjson
import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from sqlalchemy import ClauseElement, event, exc
from sqlalchemy.ext.asyncio import create_async_engine

from feynman_engine.db.statements import Connection, Result, Values

T = TypeVar("T")

DATABASE_ERRORS = (psycopg.Error, exc.TimeoutError, exc.InvalidRequestError)  # the last two are the pool's

# Without these, a server that vanishes holds a caller for the kernel's two hours. The URL overrides them.
_LIBPQ_DEFAULTS = {"connect_timeout": 10, "keepalives_idle": 15, "tcp_user_timeout": 30_000}
_OUTAGES = (psycopg.OperationalError, psycopg.InterfaceError, exc.TimeoutError)


def connect_arguments(url: str) -> dict[str, Any]:
    """libpq reads the URL, so every form that psql takes works here."""
    return {**_LIBPQ_DEFAULTS, **conninfo_to_dict(url), "client_encoding": "UTF8"}


class Database:
    def __init__(self, url: str, pool_size: int = 10) -> None:
        self._arguments = connect_arguments(url)
        self._engine = create_async_engine(
            "postgresql+psycopg://",
            connect_args=self._arguments,
            isolation_level="READ COMMITTED",  # the focus item lock relies on a snapshot per statement (E9)
            pool_size=pool_size,
            max_overflow=0,
            pool_use_lifo=True,
            pool_reset_on_return=None,
            use_native_hstore=False,
            json_serializer=orjson.dumps,
            json_deserializer=orjson.loads,
        )
        event.listen(self._engine.sync_engine, "connect", _set_up_session)
        event.listen(self._engine.sync_engine, "checkout", _discard_if_closed)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Connection]:
        async with self._borrow(autocommit=False) as connection:
            try:
                yield connection
            except Exception:
                if not connection.driver.closed:
                    await connection.rollback()
                raise
            await connection.driver.commit()

    async def execute(
        self, statement: ClauseElement, values: Values | None = None, *, prepare: bool = True
    ) -> Result:
        """Run one statement in one round trip."""
        async with self._borrow(autocommit=True) as connection:
            return await connection.execute(statement, values, prepare=prepare)

    async def connect_apart(self) -> psycopg.AsyncConnection[Any]:
        """A connection outside the pool, for the caller to close."""
        return await psycopg.AsyncConnection.connect(**self._arguments, autocommit=True)

    async def close(self) -> None:
        await self._engine.dispose()

    @asynccontextmanager
    async def _borrow(self, *, autocommit: bool) -> AsyncIterator[Connection]:
        pooled = await self._engine.raw_connection()
        driver: Any = pooled.driver_connection
        try:
            if driver.autocommit != autocommit:
                await driver.set_autocommit(autocommit)
            yield Connection(driver, self._engine.dialect)
        finally:
            if driver.pgconn.transaction_status != TransactionStatus.IDLE:
                driver.pgconn.finish()  # cut short: the server rolls back, and the next checkout replaces it
            pooled.close()


async def persevere(operation: Callable[[], Awaitable[T]], seconds: float) -> T:
    """Repeat `operation` once after any database error, and for up to `seconds` through an outage.

    It must be idempotent: a commit whose acknowledgement was lost looks like a failure.
    """
    deadline = time.monotonic() + seconds
    for failures in itertools.count():
        try:
            return await operation()
        except DATABASE_ERRORS as error:
            if failures and not (isinstance(error, _OUTAGES) and time.monotonic() < deadline):
                raise
        await asyncio.sleep(min(0.05 * failures**2, 1))
    raise AssertionError("unreachable")


def _set_up_session(connection: Any, _record: Any) -> None:
    # A statement outside BEGIN follows the server's default isolation, which an operator may have raised.
    # No transaction of ours waits for anything but the database, so an idle one belongs to a frozen process.
    connection.cursor().execute(
        "SET default_transaction_isolation = 'read committed';"
        " SET idle_in_transaction_session_timeout = '60s'"
    )
    connection.commit()


def _discard_if_closed(connection: Any, _record: Any, _proxy: Any) -> None:
    """An idle connection is readable only once the server has dropped it: a ping with no round trip."""
    driver: psycopg.AsyncConnection[Any] = connection.driver_connection
    if not driver.closed:
        poll = select.poll()
        poll.register(driver.fileno(), select.POLLIN)
        if not poll.poll(0):
            return
    raise exc.DisconnectionError
