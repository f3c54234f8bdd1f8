"""For whoever operates callbacks: the protocol's health routes, and the dead letters."""

import asyncio
from datetime import UTC, datetime
from typing import Annotated, Any
from uuid import UUID

import structlog
from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import Text, cast
from starlette.exceptions import HTTPException

from feynman_engine.callbacks import dead_letters
from feynman_engine.db.callback_tables import dead_letter
from feynman_engine.db.connection import Database
from feynman_engine.db.schema import is_migrated
from feynman_engine.http.bodies import View
from feynman_engine.http.errors import documented
from feynman_engine.http.paging import Cursor, Limit, Page, page_of
from feynman_engine.http.signed_in import caller_of

log = structlog.get_logger()

_PROBE_SECONDS = 5


class DeadLetterView(View):
    event_id: UUID
    platform: str
    event_type: str
    session_id: UUID
    payload: dict[str, Any]
    attempt_count: int
    final_error: str | None
    created_at: datetime


class ReplayView(View):
    event_id: UUID
    status: str = "pending"


def add_actuator_routes(routes: APIRouter, db: Database) -> None:
    async def database_report() -> dict[str, Any]:
        status = "DOWN"
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                status = "UP" if await is_migrated(db) else "DOWN"
        except Exception as error:
            log.warning("not_ready", exc_info=error)
        return {"status": status, "checks": [{"name": "postgres", "status": status}]}

    @routes.get("/actuator/health/live")
    async def actuator_liveness() -> dict[str, str]:
        return {"status": "UP"}

    @routes.get("/actuator/health/ready", responses={503: {"model": dict[str, Any]}})
    async def actuator_readiness(response: Response) -> dict[str, Any]:
        report = await database_report()
        response.status_code = 200 if report["status"] == "UP" else 503
        return report

    @routes.get("/actuator/health")
    async def actuator_health() -> dict[str, Any]:
        report = await database_report()
        return report | {
            "status": "UP" if report["status"] == "UP" else "DEGRADED",
            "time": datetime.now(UTC),
        }


def add_dead_letter_routes(api: APIRouter, db: Database) -> None:
    @api.get("/admin/dead-letters", response_model=Page[DeadLetterView], responses=documented(400, 403))
    async def list_dead_letters(
        request: Request,
        platform: Annotated[str | None, Query(pattern=r"^[A-Za-z0-9]{1,32}$")] = None,
        limit: Limit = 20,
        cursor: Cursor = None,
    ) -> Any:
        _require_admin(request)
        position = dead_letter.c.created_at, cast(dead_letter.c.event_id, Text)
        return await page_of(db, dead_letters.listing(platform), *position, limit, cursor)

    @api.post("/admin/dead-letters/{event_id}/replay", responses=documented(400, 403, 404, 413))
    async def replay_dead_letter(event_id: UUID, request: Request) -> ReplayView:
        _require_admin(request)
        if not await dead_letters.replay(db, event_id):
            raise HTTPException(404, "There is no such dead letter")
        log.info("dead_letter_replayed", event_id=str(event_id), by=caller_of(request).user_id)
        return ReplayView(event_id=event_id)


def _require_admin(request: Request) -> None:
    if not caller_of(request).is_admin:
        raise HTTPException(403, 'The token needs the claim role: "admin"')
