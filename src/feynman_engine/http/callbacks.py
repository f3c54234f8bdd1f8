"""The platform webhook. Its checks run in the protocol's order, and the first that fails answers."""

from contextlib import suppress
from typing import Any

import structlog
from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Route, request_response
from starlette.types import Receive, Scope, Send

from feynman_engine.callbacks import dialog, signature
from feynman_engine.callbacks.message import WebhookBody, parse_message, trim_space
from feynman_engine.callbacks.refusals import Reason, Refusal
from feynman_engine.callbacks.settings import CallbackSettings
from feynman_engine.db.connection import DATABASE_ERRORS, Database
from feynman_engine.http.envelope import BODY_LIMIT
from feynman_engine.http.rate_limit import RateLimit

log = structlog.get_logger()

PLATFORMS = "/api/v1/customer-service/platforms/"
_AUDITED_REFUSALS = "10/second"  # anyone can cause one, so they must not be a way to fill the disk


class Acknowledgement(BaseModel):
    accepted: bool
    event_id: str
    platform: str
    session_id: str
    ticket_id: str | None = None


class PlatformError(BaseModel):
    code: str
    message: str
    detail: str | None = None


class PlatformRefusal(BaseModel):
    error: PlatformError


class Webhook:
    def __init__(self, db: Database, settings: CallbackSettings, redis_url: str | None) -> None:
        self._db = db
        self._platforms = settings.platforms
        self._rules = settings.webhook
        self._rate = RateLimit("webhooks", self._rules.webhook_rate_limit, redis_url)
        self._audit_rate = RateLimit("audited refusals", _AUDITED_REFUSALS, None)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """As an application it gets every method, where a function would get only those listed."""
        await request_response(self.platform_webhook)(scope, receive, send)

    async def platform_webhook(self, request: Request) -> JSONResponse:
        """200 means that the message and its events are committed. After a 500, send it again (D-03)."""
        try:
            return JSONResponse(await self._accept(request))
        except Refusal as refusal:
            return JSONResponse(refusal.body, refusal.status, refusal.headers)

    async def _accept(self, request: Request) -> dict[str, object]:
        platform, channel = self._address(request)
        body = await self._signed_body(request, platform)
        try:
            await self._rate.spend(platform)  # only after the signature, or a stranger could use it up
        except HTTPException as limited:
            raise Refusal(Reason.RATE_LIMITED, headers=limited.headers) from None
        message = parse_message(body, channel)
        try:
            return await dialog.receive(self._db, platform, message)
        except DATABASE_ERRORS as error:
            log.error("webhook_failed", platform=platform, exc_info=error)
            raise Refusal(Reason.STORAGE) from None

    def _address(self, request: Request) -> tuple[str, str]:
        if request.method != "POST":
            raise Refusal(Reason.NOT_POST, headers={"Allow": "POST"})
        segment, *rest = request.scope["path"].partition(PLATFORMS)[2].strip("/").split("/")
        if rest[:1] != ["webhook"]:
            raise Refusal(Reason.NO_SUCH_PATH)
        if not (platform := trim_space(segment).lower()):
            raise Refusal(Reason.NO_PLATFORM)
        if platform not in self._platforms:
            raise Refusal(Reason.NO_SUCH_PLATFORM)
        return platform, "/".join(rest[1:])

    async def _signed_body(self, request: Request, platform: str) -> bytes:
        timestamp = request.headers.get(self._rules.webhook_timestamp_header, "").strip()
        given = request.headers.get(self._rules.webhook_signature_header, "").strip()
        secret = self._platforms[platform].ingress_secret.get_secret_value()
        try:
            signature.check_headers(timestamp, given, self._rules.webhook_max_skew_seconds)
            body = await self._read(request)
            signature.verify(secret, timestamp, given, body)
        except Refusal as refusal:
            with suppress(HTTPException, *DATABASE_ERRORS):  # the refusal stands, audited or not
                await self._audit_rate.spend(platform)
                await dialog.audit_refusal(self._db, platform, refusal.code)
            raise
        return body

    async def _read(self, request: Request) -> bytes:
        request.scope[BODY_LIMIT] = self._rules.max_body_bytes
        try:
            return await request.body()
        except HTTPException as too_large:
            raise Refusal(Reason.UNREADABLE, too_large.detail) from None
        except ClientDisconnect:
            raise Refusal(Reason.UNREADABLE) from None


def add_webhook_routes(
    routes: APIRouter, db: Database, settings: CallbackSettings, redis_url: str | None
) -> None:
    webhook = Webhook(db, settings, redis_url)
    for path in ("{platform}/webhook", "{platform}/webhook/{channel}"):
        routes.add_api_route(
            PLATFORMS + path,
            webhook.platform_webhook,
            methods=["POST"],
            name="channel_webhook" if "{channel}" in path else "platform_webhook",
            response_model=Acknowledgement,
            responses={status: {"model": PlatformRefusal} for status in (400, 403, 404, 429, 500)},
            openapi_extra=_request_document(path, settings),
        )
    routes.routes.append(Route(PLATFORMS + "{rest:path}", webhook, include_in_schema=False))


def _request_document(path: str, settings: CallbackSettings) -> dict[str, Any]:
    """FastAPI parses none of this, since the signature is over the raw bytes and comes first."""
    places = {part.strip("{}"): "path" for part in path.split("/") if part.startswith("{")}
    rules = settings.webhook
    places |= dict.fromkeys((rules.webhook_timestamp_header, rules.webhook_signature_header), "header")
    text = {"required": True, "schema": {"type": "string"}}
    body = {"application/json": {"schema": WebhookBody.model_json_schema()}}
    return {
        "parameters": [{"name": name, "in": place, **text} for name, place in places.items()],
        "requestBody": {"required": True, "content": body},
    }
