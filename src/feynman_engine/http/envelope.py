"""What holds for every request: a bounded body, a 500 that says nothing private, a log line and a timing."""

from time import monotonic

import structlog
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from feynman_engine.http.errors import error_response
from feynman_engine.metrics import REQUEST_SECONDS

log = structlog.get_logger()

MAX_BODY_BYTES = 1024 * 1024
BODY_LIMIT = "feynman.body_limit"  # the scope key under which a route may set a limit of its own


class Envelope:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = monotonic(), 0

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, _bounded(scope, receive), send_noting_status)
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


def _bounded(scope: Scope, receive: Receive) -> Receive:
    declared = next((int(value) for name, value in scope["headers"] if name == b"content-length"), 0)
    received = 0

    async def receive_within_limit() -> Message:
        nonlocal received
        limit = scope.get(BODY_LIMIT, MAX_BODY_BYTES)
        if declared <= limit:
            message = await receive()
            received += len(message.get("body", b""))
            if received <= limit:
                return message
        raise HTTPException(413, f"body: must be at most {limit} bytes")

    return receive_within_limit
