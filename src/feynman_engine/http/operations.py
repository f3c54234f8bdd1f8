"""Liveness, readiness and metrics. Each asks afresh, so each recovers by itself."""

import asyncio
from collections.abc import Iterator
from typing import Any, Literal

import structlog
from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from pydantic import BaseModel
from sqlalchemy import text
from starlette.exceptions import HTTPException

from feynman_engine.db.connection import Database
from feynman_engine.db.schema import is_migrated
from feynman_engine.evaluation.definitions import REGISTRY
from feynman_engine.evaluation.products import COMPLETED_EVENT
from feynman_engine.http.errors import documented
from feynman_engine.jobs.creation import ENQUEUE_EVENT
from feynman_engine.jobs.queue import JobQueue

log = structlog.get_logger()

_PROBE_SECONDS = 5

# Each reads a partial index of unfinished rows, never the history.
_BACKLOG = text("""
SELECT 'queued', job_type, count(*), extract(epoch FROM now() - min(queued_at)) FROM ai_job
WHERE status = 'pending' GROUP BY job_type
UNION ALL
SELECT 'running', job_type, count(*), 0 FROM ai_job WHERE lease_expires_at IS NOT NULL GROUP BY job_type
UNION ALL
SELECT 'outbox', event_type, count(*), extract(epoch FROM now() - min(created_at)) FROM outbox_event
WHERE status IN ('pending', 'retrying') OR status = 'claiming' GROUP BY event_type
UNION ALL
SELECT 'outbox', 'callback', coalesce(sum(last_sequence - sequence + 1), 0),
    coalesce(extract(epoch FROM now() - min(head.created_at)), 0)
FROM cs_platform_event_outbox head JOIN cs_sessions ON cs_sessions.id = session_id
WHERE (head.status IN ('pending', 'retrying') AND is_head) OR head.status = 'claiming'
""")
_EVENT_TYPES = (ENQUEUE_EVENT, COMPLETED_EVENT, "callback")
_COUNT, _AGE = 0, 1
_GAUGES = (
    ("feynman_queue_depth", "Jobs that wait for a worker", "queued", _COUNT),
    ("feynman_queue_lag_seconds", "How long the oldest job has waited", "queued", _AGE),
    ("feynman_jobs_running", "Jobs that hold a lease", "running", _COUNT),
    ("feynman_outbox_depth", "Unfinished outbox events", "outbox", _COUNT),
    ("feynman_outbox_lag_seconds", "Age of the oldest unfinished outbox event", "outbox", _AGE),
)


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class _Backlog(Collector):
    """The whole installation's figures: the same from every process, and absent while unreadable."""

    def __init__(self, figures: dict[tuple[str, ...], Any] | None) -> None:
        self._figures = figures

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily(
            "feynman_database_up", "1 if the database answered", self._figures is not None
        )
        if self._figures is None:
            return
        for name, meaning, source, figure in _GAUGES:
            label, keys = ("event_type", _EVENT_TYPES) if source == "outbox" else ("job_type", REGISTRY)
            gauge = GaugeMetricFamily(name, meaning, labels=[label])
            for key in keys:
                gauge.add_metric([key], max(0, float(self._figures.get((source, key), (0, 0))[figure])))
            yield gauge


def add_operations_routes(routes: APIRouter, db: Database, queue: JobQueue | None) -> None:
    """`queue` is None for a process that can do its work without one."""

    @routes.get("/health/live")
    async def liveness() -> Health:
        return Health()

    @routes.get("/health", responses=documented(503))
    async def readiness() -> Health:
        problem = "The database does not answer, or `feynman-engine migrate` has not been run"
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                if await is_migrated(db):
                    problem = "The queue does not answer"
                    if queue:
                        await queue.ping()
                    return Health()
        except Exception as error:
            log.warning("not_ready", exc_info=error)
        raise HTTPException(503, problem)

    @routes.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    async def metrics() -> Response:
        figures = None
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                figures = {tuple(row)[:2]: tuple(row)[2:] for row in await db.execute(_BACKLOG)}
        except Exception as error:
            log.warning("backlog_not_measured", exc_info=error)
        return Response(
            generate_latest() + generate_latest(_Backlog(figures)), media_type=CONTENT_TYPE_LATEST
        )
