"""The loops of a worker, and the order in which they stop."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager

import structlog

from feynman_engine.db.connection import Database
from feynman_engine.jobs.definition import Handler, JobFailure, Registry
from feynman_engine.jobs.periodic import in_background, repeat
from feynman_engine.jobs.queue import Consumer, JobQueue
from feynman_engine.jobs.rescuer import Rescuer
from feynman_engine.jobs.retention import Retention
from feynman_engine.jobs.runner import Runner
from feynman_engine.jobs.store import fail_if_queued_for
from feynman_engine.llm.errors import ModelOutage
from feynman_engine.llm.outage import OutageWatch
from feynman_engine.settings import Settings, WorkerSettings

log = structlog.get_logger()

_HAND_BACK_SECONDS = 2


@asynccontextmanager
async def working(
    db: Database,
    queue: JobQueue,
    registry: Registry,
    handlers: Mapping[str, Handler],
    concurrency: Mapping[str, int],
    outage: OutageWatch,
    settings: Settings,
    timers: WorkerSettings,
) -> AsyncIterator[None]:
    """Run jobs from each queue in `concurrency`. On exit: take no more, drain, hand back the rest."""
    lease, poll = timers.job_lease_seconds, timers.rescue_interval_seconds
    runner = Runner(db, queue, registry, handlers, timers)

    async def take_while_model_is_up(consumer: Consumer) -> None:
        async def take_one() -> None:
            await outage.until_up()
            await consumer.take_one()

        await repeat(take_one)

    async def end_overlong_waits() -> None:
        """The outage must be that long as well, or a short one would fail an old backlog."""
        if outage.down_seconds >= timers.outage_limit.total_seconds():
            failure = JobFailure(ModelOutage.CODE, f"the provider was down for {timers.job_outage_hours:g} h")
            if jobs := await fail_if_queued_for(db, timers.outage_limit, failure):
                log.error("jobs_failed_by_outage", jobs=jobs)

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
            *map(take_while_model_is_up, consumers),
            repeat(end_overlong_waits, poll),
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
