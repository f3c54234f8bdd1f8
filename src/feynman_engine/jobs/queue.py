"""BullMQ, on PostgreSQL or Redis. It may repeat or lose a message: the job row decides what runs.

A message is removed as soon as it finishes. So one that exists will be delivered, one that does not can be
sent again under the same id, and no learner's text lingers in the queue.
"""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Any, Self

import structlog
from psycopg.conninfo import make_conninfo

from feynman_engine.db.connection import connect_arguments
from feynman_engine.jobs.definition import Attempt, Registry
from feynman_engine.settings import Settings

log = structlog.get_logger()

_BULK_FROM = (
    20  # on PostgreSQL a bulk add creates two temporary tables, which costs about as many single adds
)
_LAST_FETCH_SECONDS = 1
_REDIS_SOCKET_SECONDS = 15  # longer than BullMQ's longest blocking read


@dataclass(frozen=True, slots=True)
class Message:
    job_id: str
    job_type: str
    fence: int = 0
    payload: Mapping[str, Any] | None = None
    delay_seconds: float = 0

    @classmethod
    def after(cls, attempt: Attempt, delay_seconds: float = 0) -> Self:
        return cls(attempt.id, attempt.job_type, attempt.fence, attempt.queue_payload, delay_seconds)

    @property
    def id(self) -> str:
        """New for each stay in `queued`, or the last attempt's message could swallow this one."""
        return f"{self.job_id}-{self.fence}"

    def entry(self) -> dict[str, Any]:
        options = {"jobId": self.id, "removeOnComplete": True, "removeOnFail": True}
        if self.delay_seconds:
            options["delay"] = round(self.delay_seconds * 1000)
        return {"name": self.job_type, "data": self.payload or {"jobId": self.job_id}, "opts": options}


class JobQueue:
    """Connects, and imports BullMQ, on first use: an API in unified mode may never need either."""

    def __init__(self, settings: Settings, registry: Registry) -> None:
        self._settings = settings
        self._registry = registry
        self._queues: dict[str, Any] = {}

    async def send(self, messages: Sequence[Message]) -> None:
        for job_type in {message.job_type for message in messages}:
            queue = self._queue_of(job_type)
            entries = [message.entry() for message in messages if message.job_type == job_type]
            if len(entries) >= _BULK_FROM:
                await queue.addBulk(entries)
            else:
                for entry in entries:
                    await queue.add(**entry)

    async def send_or_leave_to_rescuer(self, *messages: Message) -> bool:
        try:
            await self.send(messages)
        except Exception as error:
            for message in messages:
                log.warning("job_not_sent", job_id=message.job_id, exc_info=error)
            return False
        return True

    async def holds(self, message: Message) -> bool:
        return bool(await self._queue_of(message.job_type).getJobState(message.id) != "unknown")

    async def ping(self) -> None:
        await self._queue_of(next(iter(self._registry))).isPaused()

    async def aclose(self) -> None:
        for queue in self._queues.values():
            await queue.close()

    def _queue_of(self, job_type: str) -> Any:
        name = self._registry[job_type].queue
        if name not in self._queues:
            from bullmq import Queue

            self._queues[name] = Queue(name, _backend(self._settings))
        return self._queues[name]


class Consumer:
    """Fetches by hand, because `Worker.run` polls once for every idle slot whenever one message arrives."""

    def __init__(
        self,
        settings: Settings,
        name: str,
        run_job: Callable[[str], Awaitable[None]],
        *,
        concurrency: int,
        lock_seconds: float,
        poll_seconds: float,
    ) -> None:
        from bullmq import Worker

        async def process(message: Any, _token: str) -> None:
            await run_job(message.data["jobId"])

        timers = {
            "lockDuration": round(lock_seconds * 1000),
            "stalledInterval": round(poll_seconds * 1000),
            "drainDelay": 1,  # on PostgreSQL, a delayed message wakes no consumer that is already waiting
        }
        self._worker = Worker(name, process, {**_backend(settings), **timers, "autorun": False})
        self._worker.on("error", lambda error, *_: log.warning("queue_error", queue=name, exc_info=error))
        self._worker.lockManager.start()
        self._slots = asyncio.Semaphore(concurrency)
        self._tokens = (f"{self._worker.id}:{number}" for number in itertools.count())
        self._saw_foreign = False
        self._fetch: asyncio.Task[None] | None = None
        self.in_flight: set[asyncio.Task[None]] = set()

    async def take_one(self) -> None:
        """Wait for a free slot and a message, and start its job."""
        await self._slots.acquire()
        self._fetch = asyncio.create_task(self._fetch_and_start())
        await asyncio.shield(self._fetch)  # cut short, it could leave a message locked by nobody

    async def stop_taking(self) -> None:
        await self._worker.pause(do_not_wait_active=True)
        if self._fetch:
            with suppress(Exception):
                await asyncio.wait_for(self._fetch, _LAST_FETCH_SECONDS)

    async def release_stalled(self) -> None:
        """Free the messages of dead consumers. BullMQ's check always writes, so look before running it."""
        [active] = await self._worker.backend.getCounts(["active"])
        saw_before, self._saw_foreign = self._saw_foreign, active > len(self.in_flight)
        if self._saw_foreign and saw_before:  # seen once, it may be our own fetch in progress
            await self._worker.runStalledJobsCheck()

    async def close(self) -> None:
        for task in self.in_flight:
            task.cancel()
        await self._worker.close(force=True)

    async def _fetch_and_start(self) -> None:
        message = None
        try:
            if not self._worker.paused:
                message = await self._worker.getNextJob(next(self._tokens))
        finally:
            if message is None:
                self._slots.release()
        if message is not None:
            task = asyncio.create_task(self._worker.processJob(message, message.token))
            self.in_flight.add(task)
            task.add_done_callback(self._finish)

    def _finish(self, task: asyncio.Task[None]) -> None:
        self.in_flight.discard(task)
        self._slots.release()


async def migrate_queue(settings: Settings, registry: Registry) -> None:
    """On PostgreSQL, BullMQ creates its own schema at first use."""
    if settings.redis_url is None:
        async with aclosing(JobQueue(settings, registry)) as queue:
            await queue.ping()


def _backend(settings: Settings) -> Any:
    if settings.redis_url is None:
        url = (settings.queue_url or settings.database_url).get_secret_value()
        return {"backend": "postgres", "connection": make_conninfo(**connect_arguments(url))}
    from feynman_engine.db.redis import redis_client

    return {"connection": redis_client(settings.redis_url, _REDIS_SOCKET_SECONDS)}
