"""Everything that a worker runs for evaluations. It serves both engines whatever the mode (M-AI-05 §15)."""

import asyncio
from time import monotonic

from feynman_engine.db.connection import Database
from feynman_engine.evaluation.definitions import LEGACY, REGISTRY, UNIFIED
from feynman_engine.evaluation.executor import UnifiedEvaluation
from feynman_engine.evaluation.legacy import LegacyEvaluation
from feynman_engine.evaluation.products import COMPLETED_EVENT
from feynman_engine.evaluation.review_cards import CARD_ATTEMPTS, CardSubscriber
from feynman_engine.evaluation.usage import UsageLog
from feynman_engine.jobs.definition import Handler
from feynman_engine.jobs.dispatcher import dispatcher, job_relay
from feynman_engine.jobs.queue import JobQueue
from feynman_engine.jobs.worker import working
from feynman_engine.llm.gateway import Gateway
from feynman_engine.llm.settings import LlmSettings
from feynman_engine.outbox.relay import running
from feynman_engine.settings import Settings, WorkerSettings


async def run_evaluations(
    db: Database,
    queue: JobQueue,
    settings: Settings,
    timers: WorkerSettings,
    llm: LlmSettings,
    stopping: asyncio.Event,
) -> None:
    patience, grace = timers.job_lease_seconds, settings.shutdown_grace_seconds

    async def run_jobs(gateway: Gateway) -> None:
        legacy = LegacyEvaluation(db, gateway)
        handlers: dict[str, Handler] = {
            UNIFIED.job_type: UnifiedEvaluation(db, gateway, patience),
            LEGACY.job_type: legacy,
        }
        concurrency = {UNIFIED.queue: timers.job_concurrency, LEGACY.queue: timers.legacy_concurrency}
        outage = gateway.outages[UNIFIED.model_tier]
        async with working(db, queue, REGISTRY, handlers, concurrency, outage, settings, timers):
            await stopping.wait()
            deadline = monotonic() + grace
        await legacy.finish_cards(deadline - monotonic())

    async def run_relays(gateway: Gateway) -> None:
        subscriber = CardSubscriber(db, gateway, patience).handle
        cards = job_relay(
            db,
            timers,
            COMPLETED_EVENT,
            subscriber,
            senders=timers.review_card_concurrency,
            attempts=CARD_ATTEMPTS,
            suspect_from=2,
        )
        async with running([dispatcher(db, queue, timers), cards], grace_seconds=grace):
            await stopping.wait()

    async with Gateway(llm, UsageLog(db, patience).record) as gateway, asyncio.TaskGroup() as group:
        group.create_task(run_jobs(gateway))
        group.create_task(run_relays(gateway))
