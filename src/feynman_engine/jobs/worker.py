"""The loops of a worker, and the order in which they stop."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager

from feynman_engine.db.connection import Database
from feynman_engine.jobs.definition import Handler, Registry
from feynman_engine.jobs.periodic import in_background, repeat
from feynman_engine.jobs.queue import Consumer, JobQueue
from feynman_engine.jobs.rescuer import Rescuer
from feynman_engine.jobs.retention import Retention
from feynman_engine.jobs.runner import Runner
from feynman_engine.settings import Settings, WorkerSettings

_HAND_BACK_SECONDS = 2


@asynccontextmanager
async def working(
    db: Database,
    queue: JobQueue,
    registry: Registry,
    handlers: Mapping[str, Handler],
    concurrency: Mapping[str, int],
    settings: Settings,
    timers: WorkerSettings,
) -> AsyncIterator[None]:
    """Run jobs from each queue in `concurrency`. On exit: take no more, drain, hand back the rest."""
    lease, poll = timers.job_lease_seconds, timers.rescue_interval_seconds
    runner = Runner(db, queue, registry, handlers, timers)
    async with AsyncExitStack() as stack:
        consumers = []
        for name, slots in concurrency.items():
            consumer = Consumer(
                settings, name, runner.run, concurrency=slots, lock_seconds=lease, poll_seconds=poll
            )
            stack.push_async_callback(consumer.close)
            consumers.append(consumer)
        # At most a second, because this is also how soon a cancel aborts its model call.
        await stack.enter_async_context(in_background(repeat(runner.heartbeat, min(lease / 6, 1))))
        stack.push_async_callback(_drain, consumers, runner, settings.shutdown_grace_seconds)
        async with in_background(
            *(repeat(consumer.take_one) for consumer in consumers),
            *(repeat(consumer.release_stalled, poll) for consumer in consumers),
            repeat(Rescuer(db, queue, registry, runner, lease).run_once, poll),
            repeat(Retention(db, timers.outbox_retention_days).run_once, timers.retention_interval_seconds),
        ):
            yield


async def _drain(consumers: list[Consumer], runner: Runner, grace_seconds: float) -> None:
    await asyncio.gather(*(consumer.stop_taking() for consumer in consumers))
    if jobs := {task for consumer in consumers for task in consumer.in_flight}:
        await asyncio.wait(jobs, timeout=grace_seconds)
        runner.abort_all()
        await asyncio.wait(jobs, timeout=_HAND_BACK_SECONDS)
