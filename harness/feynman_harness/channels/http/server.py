"""What the fakes share: a loopback HTTP server, scripts, and gates that hold a reply back."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Generic, Protocol, Self, TypeVar

from aiohttp import web

from feynman_harness import loop
from feynman_harness.channels.http.calls import OutboundCall
from feynman_harness.ports import LOOPBACK

MAX_REQUEST_BYTES = 64 * 2**20


class Gate:
    """Holds replies until `open()`. As a context manager it opens on the way out, even after a failure."""

    def __init__(self) -> None:
        self._opened = asyncio.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.open()

    def open(self) -> None:
        loop.background().call_soon_threadsafe(self._opened.set)

    async def opened(self) -> None:
        await self._opened.wait()


class HasText(Protocol):
    @property
    def text(self) -> str: ...


Seen = TypeVar("Seen", bound=HasText)
Answer = TypeVar("Answer")


def matches(when: str | Callable[[Seen], bool], seen: Seen) -> bool:
    return when in seen.text if isinstance(when, str) else when(seen)


class Scripts(Generic[Seen, Answer]):
    """The newest script that matches a request answers it. A script's last answer repeats."""

    def __init__(self) -> None:
        self._scripts: list[tuple[str | Callable[[Seen], bool], list[Answer]]] = []

    def add(self, when: str | Callable[[Seen], bool], answers: Sequence[Answer]) -> None:
        if not answers:
            raise ValueError("A script needs at least one answer")
        self._scripts = [(when, list(answers)), *self._scripts]

    def next_answer(self, seen: Seen) -> Answer | None:
        for when, answers in self._scripts:
            if matches(when, seen):
                return answers.pop(0) if len(answers) > 1 else answers[0]
        return None


class FakeServer:
    url: str

    def __init__(self, upstream: str, outbound: list[OutboundCall] | None = None) -> None:
        self._upstream = upstream
        self._outbound = outbound

    def __enter__(self) -> Self:
        loop.run(self._start())
        return self

    def __exit__(self, *_: object) -> None:
        loop.run(self._stop())

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        raise NotImplementedError

    async def _start(self) -> None:
        # With handler_cancellation, a handler learns that its caller has hung up.
        server = web.Server(self._receive, handler_cancellation=True, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, LOOPBACK, 0, backlog=1024).start()
        self.url = f"http://{LOOPBACK}:{self._runner.addresses[0][1]}"

    async def _stop(self) -> None:
        await self._runner.cleanup()

    async def _receive(self, request: web.BaseRequest) -> web.StreamResponse:
        request = request.clone(client_max_size=MAX_REQUEST_BYTES)
        try:
            body = await request.read()
        except ConnectionError:
            return web.Response(status=400)
        headers = {name.lower(): value for name, value in request.headers.items()}
        call = OutboundCall(self._upstream, request.method, request.path_qs, headers, body)
        if self._outbound is not None:
            self._outbound.append(call)
        response = await self.handle(request)
        call.accepted = response.status < 400
        return response


def hang_up(request: web.BaseRequest) -> web.StreamResponse:
    if request.transport:
        request.transport.abort()
    return web.Response()
