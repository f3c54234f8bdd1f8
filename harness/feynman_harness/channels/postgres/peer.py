"""One socket that speaks PostgreSQL's protocol."""

import asyncio
from collections.abc import Iterable

from feynman_harness.channels.peer import MessagePeer
from feynman_harness.channels.postgres.messages import ENCRYPTION_REQUESTS

LONGEST_STARTUP = 10_000  # the server's own limits
LONGEST_MESSAGE = 1 << 30
TLS_HANDSHAKE = 0x16  # the first byte from a client with sslnegotiation=direct


class Peer(MessagePeer[bytes]):
    def __init__(self, stirred: asyncio.Event, *, is_client: bool) -> None:
        super().__init__(stirred)
        self.startup = b""
        """A client's first message, requests for encryption aside."""
        self.asked_for_encryption = False
        self._starting = is_client  # a client's first messages have no type byte
        self._buffer = bytearray()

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

    def send(self, messages: Iterable[bytes]) -> None:
        self.write(b"".join(messages))
