"""The work that a peer's queue carries. An evaluation runs the engine's own code, so it is the same work."""

import gc
import os
import sys
import time
from collections.abc import Awaitable, Callable
from typing import Any

import aiohttp
import psycopg
import uvloop
from psycopg.rows import namedtuple_row

from feynman_engine.callbacks.events import envelope
from feynman_engine.callbacks.signature import sign
from feynman_engine.db.connection import Database
from feynman_engine.evaluation.executor import UnifiedEvaluation
from feynman_engine.evaluation.products import completion_event
from feynman_engine.evaluation.review_cards import store_cards_once, write_cards
from feynman_engine.evaluation.usage import UsageLog
from feynman_engine.jobs.store import lock_if_queued
from feynman_engine.llm.gateway import Gateway
from feynman_engine.llm.settings import LlmSettings

URL = os.environ["DATABASE_URL"]
CONCURRENCY = int(os.environ["JOB_CONCURRENCY"])
KIND, ACTION = sys.argv[1:]
LEASE_SECONDS = 30


class Evaluations:
    def __init__(self) -> None:
        self._db = Database(URL)
        self._gateway = Gateway(LlmSettings(), UsageLog(self._db, LEASE_SECONDS).record)
        self._handler = UnifiedEvaluation(self._db, self._gateway, LEASE_SECONDS)

    async def __call__(self, job_id: str) -> None:
        await self.make_cards(await self.evaluate(job_id))

    async def evaluate(self, job_id: str) -> dict[str, Any]:
        attempt = await lock_if_queued(self._db, job_id, LEASE_SECONDS)
        output = await self._handler.execute(attempt)
        await self._handler.project(attempt, output)
        return completion_event(attempt, output)

    async def make_cards(self, event: dict[str, Any]) -> None:
        await store_cards_once(self._db, event["jobId"], await write_cards(self._gateway, event))


class Callbacks:
    """Signed and sent. The only record is the one that the queue keeps of any job."""

    def __init__(self) -> None:
        self._url = os.environ["AI_CS_PLATFORM_SUB2API_CALLBACK_BASE_URL"]
        self._secret = os.environ["AI_CS_PLATFORM_SUB2API_CALLBACK_SECRET"]
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=3), raise_for_status=True)

    async def __call__(self, text: str) -> None:
        body, now = text.encode(), str(int(time.time()))
        headers = {"X-CS-Timestamp": now, "X-CS-Signature": sign(self._secret, now, body)}
        async with self._session.post(self._url, data=body, headers=headers) as reply:
            await reply.read()


def handler() -> Callable[[str], Awaitable[None]]:
    return {"evaluations": Evaluations, "callbacks": Callbacks, "nothing": lambda: _nothing}[KIND]()


async def _nothing(_payload: str) -> None:
    pass


def payloads() -> list[str]:
    with psycopg.connect(URL, row_factory=namedtuple_row) as db:
        if KIND == "callbacks":
            return [envelope(event).decode() for event in db.execute("table cs_platform_event_outbox")]
        return [job.id for job in db.execute("select id from ai_job")]


def main(enqueue: Callable[[list[str]], Awaitable[None]], work: Callable[[], Awaitable[None]]) -> None:
    gc.freeze()  # this and uvloop are what our own worker does
    uvloop.run(enqueue(payloads()) if ACTION == "enqueue" else work())
