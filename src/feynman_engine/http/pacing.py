"""Hangs up on a client that stalls. uvicorn alone times only the silence between two requests."""

import asyncio
from http import HTTPStatus
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from feynman_engine.http.errors import error_response

MAX_HEAD_BYTES = 64 * 1024
SLOWEST_BYTES_A_SECOND = 2000


class PacedProtocol(HttpToolsProtocol):
    """A client starts each request with `patience` seconds, and earns time back only by moving a body.

    It can never save up more than it started with, so a fast start does not pay for a long stall.
    """

    def __init__(self, *arguments: Any, patience: float, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._patience = patience
        self._head_bytes: int | None = None  # None unless a request's head is arriving
        self._unsent = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_clock()
        self._look_later()

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_look.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        if self._head_bytes is not None:
            self._head_bytes += len(data)
        super().data_received(data)
        if (self._head_bytes or 0) > MAX_HEAD_BYTES:
            self._hang_up(431, f"headers: must be at most {MAX_HEAD_BYTES} bytes")

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        self._start_clock()
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        if not self.cycle.response_complete:  # the rest of a refused body earns nothing
            self._earn(len(body))
        super().on_body(body)

    def _start_clock(self) -> None:
        self._due = self.loop.time() + self._patience

    def _earn(self, moved_bytes: int) -> None:
        self._due = min(self._due + moved_bytes / SLOWEST_BYTES_A_SECOND, self.loop.time() + self._patience)

    def _look_later(self) -> None:
        self._next_look = self.loop.call_later(self._patience / 10, self._look)

    def _look(self) -> None:
        before, self._unsent = self._unsent, self.transport.get_write_buffer_size()
        if self._unsent:
            self._earn(max(0, before - self._unsent))
        elif not self._awaits_request():
            self._start_clock()
        if self.loop.time() < self._due:
            self._look_later()
        else:
            self._hang_up(408, f"The request stalled for {self._patience:g} s, or arrives too slowly")

    def _awaits_request(self) -> bool:
        """False while the delay is ours, and while uvicorn's own keep-alive timer runs."""
        cycle = self.cycle
        if cycle is None or cycle.response_complete:
            return self.timeout_keep_alive_task is None
        return cycle.more_body and not (self.flow.read_paused or cycle.waiting_for_100_continue)

    def _hang_up(self, status: int, message: str) -> None:
        is_unanswered = self._head_bytes is not None or (self.cycle and not self.cycle.response_started)
        if is_unanswered and not self.transport.is_closing():
            response = error_response(status, message, {"Connection": "close"})
            lines = [f"HTTP/1.1 {status} {HTTPStatus(status).phrase}".encode()]
            lines += [b": ".join(header) for header in response.raw_headers]
            self.transport.write(b"\r\n".join([*lines, b"", response.body]))
        self.transport.abort()  # close() would wait for a client that does not read
