"""The listening end of the proxy."""

import asyncio
from collections.abc import Callable
from typing import Self

from psycopg.conninfo import conninfo_to_dict

from feynman_harness.channels.postgres.inspection import InspectedSession, Inspector
from feynman_harness.channels.postgres.peer import Peer
from feynman_harness.channels.postgres.session import Controls, Session
from feynman_harness.channels.step import Gate
from feynman_harness.errors import UsageError
from feynman_harness.loop import background, run
from feynman_harness.ports import LOOPBACK
from feynman_harness.postgres.server import DEMANDING_TLS

NO_TLS = (
    "The wire proxy does not speak TLS. Give --postgres a server that accepts plain connections, "
    "or leave it out to use a private one."
)


class Proxy:
    """Stands between a service and the server at `upstream_url`, which does the authentication."""

    port: int

    def __init__(
        self,
        upstream_url: str,
        rewrite: Callable[[bytes], bytes] | None = None,
        inspector: Inspector | None = None,
    ) -> None:
        options = conninfo_to_dict(upstream_url)
        if options.get("sslmode") in DEMANDING_TLS:
            raise UsageError(NO_TLS)
        self._host = str(options.get("hostaddr") or options.get("host") or LOOPBACK).split(",")[0]
        self._port = int(str(options.get("port") or 5432).split(",")[0])
        self._controls = Controls(rewrite=rewrite)
        self._inspector = inspector
        self._sessions: dict[Session, asyncio.Task[None]] = {}

    def __enter__(self) -> Self:
        self._listener = run(self._listen())
        self.port = self._listener.sockets[0].getsockname()[1]
        return self

    def __exit__(self, *_: object) -> None:
        run(self._close())

    @property
    def statement_count(self) -> int:
        return self._controls.statement_count

    @property
    def backends(self) -> set[int]:
        """The server's process id for each connection so far. A write by any other went around the proxy."""
        return self._controls.backends

    @property
    def databases(self) -> set[str]:
        """The name of each database that a connection has asked for. The set grows as they come."""
        return self._controls.databases

    @property
    def turned_away_tls(self) -> bool:
        """Whether a client has hung up on hearing that there is no TLS."""
        return self._controls.wanted_tls

    @property
    def is_busy(self) -> bool:
        return any(session.is_busy for session in list(self._sessions))

    @property
    def statements(self) -> frozenset[str]:
        """Those that ran before a gate was installed, each without its values."""
        return frozenset(self._controls.ungated.copy())

    def install(self, gate: Gate | None) -> None:
        """With no gate, the proxy adds no statement of its own."""
        self._controls.gate = gate

    def hold_notifications(self, holding: bool) -> None:
        """Keep NOTIFY from waking the service until further notice. None is lost."""
        self._controls.holds_notifications = holding
        for session in list(self._sessions):
            background().call_soon_threadsafe(session.stirred.set)

    async def _listen(self) -> asyncio.Server:
        return await background().create_server(self._accept, LOOPBACK, 0, backlog=1024)

    def _accept(self) -> Peer:
        session: Session
        if self._inspector:
            session = InspectedSession(self._controls, self._connect, self._inspector)
        else:
            session = Session(self._controls, self._connect)
        task = self._sessions[session] = background().create_task(session.run())
        task.add_done_callback(lambda _: self._sessions.pop(session))

        def on_close() -> None:
            self._controls.wanted_tls |= session.client.asked_for_encryption and not session.client.startup
            if not session.is_owed_more():
                task.cancel()

        session.client.on_close = on_close
        return session.client

    async def _connect(self, server: Peer) -> object:
        if self._host.startswith("/"):
            path = f"{self._host}/.s.PGSQL.{self._port}"
            return await background().create_unix_connection(lambda: server, path)
        return await background().create_connection(lambda: server, self._host, self._port)

    async def _close(self) -> None:
        self._listener.close()
        for session, task in self._sessions.items():
            session.client.close()
            task.cancel()
        await asyncio.gather(*self._sessions.values(), return_exceptions=True)
