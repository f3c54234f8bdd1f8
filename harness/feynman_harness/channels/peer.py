"""One socket of a proxied connection, as a queue of whole messages. Each protocol says where a message ends."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar, cast

Message = TypeVar("Message")


class Closed(Exception):
    """The connection is over."""


class MessagePeer(asyncio.Protocol, Generic[Message]):
    """Always reads, so that a hang-up is noticed while a step is held and no pipeline can deadlock."""

    def __init__(self, stirred: asyncio.Event) -> None:
        self.inbox: deque[Message] = deque()
        self.closed = False
        self.on_close: Callable[[], object] = lambda: None
        self._stirred = stirred
        self._transport: asyncio.Transport | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)  # the loop has already set TCP_NODELAY

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed = True
        self._stirred.set()
        self.on_close()

    async def receive(self) -> Message:
        while not self.inbox:
            if self.closed:
                raise Closed
            self._stirred.clear()
            await self._stirred.wait()
        return self.inbox.popleft()

    def write(self, data: bytes) -> None:
        if self._transport and not self._transport.is_closing():
            self._transport.write(data)

    def close(self) -> None:
        if self._transport:
            self._transport.close()

    @property
    def remote_port(self) -> int:
        address = self._transport and self._transport.get_extra_info("peername")
        return int(address[1]) if address else 0
