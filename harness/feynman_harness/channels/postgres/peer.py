"""One socket of a proxied connection, as a queue of whole messages."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable
from typing import cast

from feynman_harness.channels.postgres.messages import ENCRYPTION_REQUESTS

LONGEST_STARTUP = 10_000  # the server's own limits
LONGEST_MESSAGE = 1 << 30
TLS_HANDSHAKE = 0x16  # the first byte from a client with sslnegotiation=direct


class Closed(Exception):
    """The connection is over."""


class Peer(asyncio.Protocol):
    """Always reads, so that a hang-up is noticed while a statement is held and no pipeline can deadlock."""

    def __init__(self, stirred: asyncio.Event, *, is_client: bool) -> None:
        self.inbox: deque[bytes] = deque()
        self.closed = False
        self.startup = b""
        """A client's first message, requests for encryption aside."""
        self.asked_for_encryption = False
        self.on_close: Callable[[], object] = lambda: None
        self._stirred = stirred
        self._starting = is_client  # a client's first messages have no type byte
        self._buffer = bytearray()
        self._transport: asyncio.Transport | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)  # the loop has already set TCP_NODELAY

    def data_received(self, data: bytes) -> None:
        buffer, start = self._buffer, 0
        buffer += data
        while len(buffer) >= (at := start + (not self._starting)) + 4:
            length = int.from_bytes(buffer[at : at + 4])
            if not 4 <= length <= (LONGEST_STARTUP if self._starting else LONGEST_MESSAGE):
                self.asked_for_encryption |= self._starting and buffer[start] == TLS_HANDSHAKE
                self.close()  # not PostgreSQL's protocol
                return
            if len(buffer) < at + length:
                break
            message, start = bytes(buffer[start : at + length]), at + length
            if self._starting and message in ENCRYPTION_REQUESTS:
                self.asked_for_encryption = True
                self.send([b"N"])
            else:
                if self._starting:
                    self.startup = message
                self._starting = False
                self.inbox.append(message)
        del buffer[:start]
        self._stirred.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed = True
        self._stirred.set()
        self.on_close()

    async def receive(self) -> bytes:
        while not self.inbox:
            if self.closed:
                raise Closed
            self._stirred.clear()
            await self._stirred.wait()
        return self.inbox.popleft()

    def send(self, messages: Iterable[bytes]) -> None:
        if self._transport and not self._transport.is_closing():
            self._transport.write(b"".join(messages))

    def close(self) -> None:
        if self._transport:
            self._transport.close()

    @property
    def remote_port(self) -> int:
        address = self._transport and self._transport.get_extra_info("peername")
        return int(address[1]) if address else 0
