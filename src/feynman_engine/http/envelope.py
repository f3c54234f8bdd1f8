"""What holds for every request: a bounded body, a 500 that says nothing private, a log line and a timing."""

import asyncio
from contextlib import AsyncExitStack
from time import monotonic

import structlog
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from feynman_engine.http.errors import error_response
from feynman_engine.metrics import REQUEST_SECONDS

log = structlog.get_logger()

MAX_BODY_BYTES = 1024 * 1024
BODY_LIMIT = "feynman.body_limit"  # the scope key under which a route may set a limit of its own
_LARGE_BODY_BYTES = 8 * 1024 * 1024
_LARGE_BODIES_AT_ONCE = 2  # parsing one takes several times its size in memory


class Envelope:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._large_bodies = asyncio.Semaphore(_LARGE_BODIES_AT_ONCE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = monotonic(), 0

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            async with AsyncExitStack() as held:
                await self._app(scope, _bounded(scope, receive, self._large_bodies, held), send_noting_status)
        except Exception as error:
            log.error("request_failed", exc_info=error)
            if not status:
                response = error_response(
                    500, "The request could not be completed", errorCode="INTERNAL_ERROR"
                )
                await response(scope, receive, send_noting_status)
        route = getattr(
            scope.get("route"), "path", "unmatched"
        )  # the template: the path is the caller's text
        seconds = monotonic() - started
        REQUEST_SECONDS.labels(route, status).observe(seconds)
        report = log.info if status >= 400 else log.debug
        report("request", method=scope["method"], route=route, status=status, seconds=round(seconds, 4))


def _bounded(
    scope: Scope, receive: Receive, large_bodies: asyncio.Semaphore, held: AsyncExitStack
) -> Receive:
    """Refuses a body over the limit. One that grows large waits its turn, and keeps it through `held`."""
    declared = next((int(value) for name, value in scope["headers"] if name == b"content-length"), 0)
    received = 0

    async def receive_within_limit() -> Message:
        nonlocal received
        limit = scope.get(BODY_LIMIT, MAX_BODY_BYTES)
        if declared <= limit:
            message = await receive()
            before, received = received, received + len(message.get("body", b""))
            if received <= limit:
                if before <= _LARGE_BODY_BYTES < received:
                    await held.enter_async_context(large_bodies)
                return message
        raise HTTPException(413, f"body: must be at most {limit} bytes")

    return receive_within_limit
