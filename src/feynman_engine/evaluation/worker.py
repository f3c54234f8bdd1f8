"""Everything that a worker runs for evaluations. It serves both engines whatever the mode (M-AI-05 §15)."""

import asyncio
from dataclasses import asdict
from functools import partial
from time import monotonic
from uuid import uuid4

from sqlalchemy.dialects.postgresql import insert

from feynman_engine.db.connection import Database, persevere
from feynman_engine.db.tables import usage_log
from feynman_engine.evaluation.definitions import LEGACY, REGISTRY, UNIFIED
from feynman_engine.evaluation.executor import UnifiedEvaluation
from feynman_engine.evaluation.legacy import LegacyEvaluation
from feynman_engine.evaluation.products import COMPLETED_EVENT
from feynman_engine.evaluation.review_cards import CARD_ATTEMPTS, CardSubscriber
from feynman_engine.jobs.definition import Handler
from feynman_engine.jobs.dispatcher import dispatcher, job_relay
from feynman_engine.jobs.queue import JobQueue
from feynman_engine.jobs.worker import working
from feynman_engine.llm.gateway import Gateway
from feynman_engine.llm.settings import LlmSettings
from feynman_engine.llm.usage import Usage
from feynman_engine.metrics import MODEL_CALLS, MODEL_TOKENS
from feynman_engine.outbox.relay import running
from feynman_engine.settings import Settings, WorkerSettings

_INSERT_USAGE = insert(usage_log).on_conflict_do_nothing()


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
        async with working(db, queue, REGISTRY, handlers, concurrency, settings, timers):
            await stopping.wait()
            deadline = monotonic() + grace
        await legacy.finish_cards(deadline - monotonic())

    async def run_relays(gateway: Gateway) -> None:
        subscriber = CardSubscriber(db, gateway, patience).handle
        senders = timers.review_card_concurrency
        cards = job_relay(db, timers, COMPLETED_EVENT, subscriber, senders=senders, attempts=CARD_ATTEMPTS)
        async with running([dispatcher(db, queue, timers), cards], grace_seconds=grace):
            await stopping.wait()

    async with Gateway(llm, partial(_record_usage, db, patience)) as gateway, asyncio.TaskGroup() as group:
        group.create_task(run_jobs(gateway))
        group.create_task(run_relays(gateway))


async def _record_usage(db: Database, patience_seconds: float, usage: Usage) -> None:
    """Outside the projector's transaction: a call is billed even when its answer is rolled back (E16)."""
    MODEL_CALLS.labels(usage.tier, usage.outcome).inc()
    MODEL_TOKENS.labels(usage.tier, "prompt").inc(usage.prompt_tokens or 0)
    MODEL_TOKENS.labels(usage.tier, "completion").inc(usage.completion_tokens or 0)
    row = {"id": uuid4(), **asdict(usage)}
    await persevere(lambda: db.execute(_INSERT_USAGE, row), patience_seconds)
