"""What the scripted upstreams share: a loopback server whose calls are steps, scripts, and held replies."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Generic, Protocol, Self, TypeVar

from aiohttp import web

from feynman_harness import loop
from feynman_harness.channels import step as steps
from feynman_harness.channels.http.calls import OutboundCall
from feynman_harness.channels.names import without_values
from feynman_harness.channels.step import Action, Fault, Step
from feynman_harness.ports import LOOPBACK

MAX_REQUEST_BYTES = 64 * 2**20
FAULTS = (Fault.ERROR, Fault.THROTTLE, Fault.CUT_BEFORE, Fault.LOST_ACK, Fault.KILL)
RETRY_SOON = {"Retry-After": "0", "Retry-After-Ms": "10"}
OPEN_GATE = steps.Gate()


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
    """A channel. It answers every call itself, and forwards none."""

    url: str

    def __init__(self, upstream: str, outbound: list[OutboundCall] | None = None) -> None:
        self.name = upstream
        self.gaps: list[str] = []
        """A sentence for each kind of call to which it had no answer. No check on such a service counts."""
        self._outbound = outbound
        self._gate = OPEN_GATE
        self._calls_under_way = 0

    def __enter__(self) -> Self:
        loop.run(self._start())
        return self

    def __exit__(self, *_: object) -> None:
        loop.run(self._stop())

    @property
    def is_busy(self) -> bool:
        return self._calls_under_way > 0

    def install(self, gate: steps.Gate | None) -> None:
        self._gate = gate or OPEN_GATE

    async def handle(self, request: web.BaseRequest, call: OutboundCall) -> web.StreamResponse:
        raise NotImplementedError

    def step_path(self, request: web.BaseRequest) -> str:
        return without_values(request.path, "/")

    def faults_for(self, call: OutboundCall) -> tuple[Fault, ...]:
        return FAULTS

    def unscripted(self, status: int, message: str) -> web.Response:
        if message not in self.gaps:
            self.gaps.append(message)
        return refusal(status, message)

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
        call = OutboundCall(self.name, request.method, request.path_qs, headers, body, accepted=False)
        _, port = request.get_extra_info("peername") or ("", 0)
        name = f"{request.method} {self.name} {self.step_path(request)}"
        step, gate = Step.atomic("http", name, port, self.faults_for(call)), self._gate
        try:
            action = await gate.before(step)
            call.accepted = action is Action.PASS  # and so it stays, if the caller leaves before the answer
        finally:
            if self._outbound is not None:
                self._outbound.append(call)
        if action is Action.FAIL:
            return refusal(500, "This error was injected by feynman", "api_error")
        if action is Action.THROTTLE:
            return refusal(429, "This limit was injected by feynman", "rate_limit_error", RETRY_SOON)
        if action is not Action.PASS:
            return hang_up(request)
        self._calls_under_way += 1
        try:
            response = await self.handle(request, call)
            step.wrote = call.accepted = response.status < 400
            step.rows, step.error = int(step.wrote), "" if step.wrote else str(response.status)
            return await _deliver(request, response, await gate.after(step))
        finally:
            self._calls_under_way -= 1


async def _deliver(
    request: web.BaseRequest, response: web.StreamResponse, action: Action
) -> web.StreamResponse:
    if action is Action.ANSWER_AND_CUT:
        response.force_close()
    elif action is Action.CUT_STREAM and isinstance(response, web.Response):
        events = (response.text or "").split("\n\n")
        response = web.StreamResponse(status=response.status, headers=response.headers)
        await response.prepare(request)
        await response.write("".join(f"{event}\n\n" for event in events[: len(events) // 2]).encode())
        if request.transport:
            request.transport.close()  # unlike an abort, this sends what was written
    elif action is not Action.PASS:
        return hang_up(request)
    return response


def refusal(
    status: int, message: str, kind: str = "invalid_request_error", headers: dict[str, str] | None = None
) -> web.Response:
    body = {"type": "error", "error": {"message": message, "type": kind}}
    return web.json_response(body, status=status, headers=headers)


def hang_up(request: web.BaseRequest) -> web.StreamResponse:
    if request.transport:
        request.transport.abort()
    return web.Response()
