"""Routes for a signed-in user."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from feynman_engine.http.auth import Caller, authenticate, load_key
from feynman_engine.http.envelope import BODY_LIMIT
from feynman_engine.http.errors import documented
from feynman_engine.http.nesting import check_nesting

SECURITY_SCHEMES = {"bearer": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"}}


def signed_in_router(secret: str) -> APIRouter:
    """The token is checked before the body is read. A FastAPI dependency would run only after the parse."""
    key = load_key(secret)

    class SignedInRoute(APIRoute):
        def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
            super().__init__(path, endpoint, **{**options, "openapi_extra": {"security": [{"bearer": []}]}})

        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()
            body = self.endpoint.__annotations__.get("body")

            async def handle_signed_in(request: Request) -> Response:
                request.scope["user"] = authenticate(request.headers.get("authorization"), key)
                if body:
                    request.scope[BODY_LIMIT] = body.max_bytes
                if request.method == "POST":
                    check_nesting(await _read_body(request))
                return await handle(request)

            return handle_signed_in

    return APIRouter(prefix="/api", route_class=SignedInRoute, responses=documented(401, 500))


def caller_of(request: Request) -> Caller:
    caller: Caller = request.user
    return caller


async def _read_body(request: Request) -> bytes:
    try:
        body = await request.body()
        body.decode()
    except ClientDisconnect:
        raise HTTPException(400, "body: cut off") from None
    except UnicodeDecodeError:
        raise HTTPException(400, "body: must be UTF-8") from None
    return body
