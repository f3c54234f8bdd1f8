"""One socket that speaks Redis's protocol, RESP2 or RESP3, as a queue of whole messages."""

import asyncio
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import hiredis

from feynman_harness.channels.peer import MessagePeer

INCOMPLETE = object()


def pack(*words: str | bytes) -> bytes:
    return bytes(hiredis.pack_command(words))  # type: ignore[arg-type]


class Message(NamedTuple):
    raw: bytes
    """As it came, which is how it is passed on."""
    value: Any
    arrived_at: float


class Peer(MessagePeer[Message]):
    def __init__(self, *, is_client: bool = False) -> None:
        super().__init__(asyncio.Event())
        self.diverts: Callable[[Message], bool] = lambda _: False
        """Sees each message first. One for which it returns True stays out of the inbox."""
        self._is_client = is_client
        self._reader = hiredis.Reader(notEnoughData=INCOMPLETE)
        self._raw = bytearray()

    def data_received(self, data: bytes) -> None:
        # hiredis does not tell where a message ends, but it is always at the end of a line.
        for line in data.splitlines(keepends=True):
            self._raw += line
            try:
                value = self._parse(line)
            except hiredis.ProtocolError:
                self.close()
                return
            if value is not INCOMPLETE:
                message = Message(bytes(self._raw), value, time.monotonic())
                self._raw.clear()
                if not self.diverts(message):
                    self.inbox.append(message)
        self._stirred.set()

    def send(self, raw: bytes) -> None:
        self.write(raw)

    async def ask(self, *words: str) -> Any:
        self.send(pack(*words))
        return (await self.receive()).value

    def _parse(self, line: bytes) -> Any:
        if self._is_client and not self._raw.startswith(b"*"):  # an inline command, as health checks send
            return bytes(self._raw).split() if line.endswith(b"\n") else INCOMPLETE
        self._reader.feed(line)
        return self._reader.gets()
