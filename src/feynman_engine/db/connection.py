"""The connection pool, and the two ways to use it: a transaction, or one statement that commits itself."""

import asyncio
import itertools
import select
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any, TypeVar

import orjson
import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import CursorResult, Executable, Row, event, exc
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

T = TypeVar("T")
Record = Row[*tuple[Any, ...]]

# Without these, a server that vanishes holds a caller for the kernel's two hours. The URL overrides them.
_LIBPQ_DEFAULTS = {"connect_timeout": 10, "keepalives_idle": 15, "tcp_user_timeout": 30_000}
_OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError)


def connect_arguments(url: str) -> dict[str, Any]:
    """libpq reads the URL, so every form that psql takes works here."""
    return {**_LIBPQ_DEFAULTS, **conninfo_to_dict(url)}


class Database:
    def __init__(self, url: str, pool_size: int = 10) -> None:
        self.engine: AsyncEngine = create_async_engine(
            "postgresql+psycopg://",
            connect_args=connect_arguments(url),
            isolation_level="READ COMMITTED",  # the focus item lock relies on a snapshot per statement (E9)
            pool_size=pool_size,
            max_overflow=0,
            pool_use_lifo=True,
            hide_parameters=True,
            use_native_hstore=False,
            json_serializer=orjson.dumps,
            json_deserializer=orjson.loads,
        )
        self._autocommit = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        event.listen(self.engine.sync_engine, "connect", _set_up_session)
        event.listen(self.engine.sync_engine, "checkout", _discard_if_closed)

    def transaction(self) -> AbstractAsyncContextManager[AsyncConnection]:
        return self.engine.begin()

    async def execute(
        self, statement: Executable, values: Mapping[str, Any] | None = None
    ) -> CursorResult[Any]:
        """Run one statement in one round trip."""
        async with self._autocommit.connect() as connection:
            return await connection.execute(statement, values)

    async def close(self) -> None:
        await self.engine.dispose()


async def persevere(operation: Callable[[], Awaitable[T]], seconds: float) -> T:
    """Repeat `operation` once after any database error, and for up to `seconds` through an outage.

    It must be idempotent: a commit whose acknowledgement was lost looks like a failure.
    """
    deadline = time.monotonic() + seconds
    for failures in itertools.count():
        try:
            return await operation()
        except exc.SQLAlchemyError as error:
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
