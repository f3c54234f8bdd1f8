"""The listening end of the Redis proxy."""

import asyncio
from typing import Self
from urllib.parse import urlsplit

from feynman_harness.channels.redis.commands import Commands
from feynman_harness.channels.redis.peer import Peer
from feynman_harness.channels.redis.session import Controls, Session
from feynman_harness.channels.step import Gate
from feynman_harness.loop import background, run
from feynman_harness.ports import LOOPBACK


class RedisProxy:
    """Stands between a service and the private server at `server_url`, which does the authentication."""

    url: str

    def __init__(self, server_url: str) -> None:
        self._server = urlsplit(server_url)
        self._sessions: dict[Session, asyncio.Task[None]] = {}

    def __enter__(self) -> Self:
        run(self._open())
        port = self._listener.sockets[0].getsockname()[1]
        self.url = self._server._replace(netloc=f":{self._server.password}@{LOOPBACK}:{port}").geturl()
        return self

    def __exit__(self, *_: object) -> None:
        run(self._close())

    @property
    def is_busy(self) -> bool:
        return any(session.is_busy for session in list(self._sessions))

    def install(self, gate: Gate | None) -> None:
        self._controls.gate = gate

    def hold_wake_ups(self, holding: bool) -> None:
        """Keep blocking reads from handing a job to a worker until further notice. None is lost."""
        held = self._controls.wake_ups_held
        self._controls.wake_ups_held = (held or asyncio.Event()) if holding else None
        if held and not holding:
            background().call_soon_threadsafe(held.set)

    async def _open(self) -> None:
        observer = Peer()
        await self._connect(observer)
        await observer.ask("AUTH", self._server.password or "")
        self._controls = Controls(Commands(await observer.ask("COMMAND")), observer)
        self._listener = await background().create_server(self._accept, LOOPBACK, 0, backlog=1024)

    def _accept(self) -> Peer:
        session = Session(self._controls, self._connect)
        task = self._sessions[session] = background().create_task(session.run())
        task.add_done_callback(lambda _: self._sessions.pop(session))
        return session.client

    async def _connect(self, peer: Peer) -> object:
        return await background().create_connection(lambda: peer, LOOPBACK, self._server.port or 0)

    async def _close(self) -> None:
        self._listener.close()
        for task in self._sessions.values():
            task.cancel()
        await asyncio.gather(*self._sessions.values(), return_exceptions=True)
        self._controls.observer.close()
