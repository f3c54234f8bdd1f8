"""Everything that a worker runs for callbacks."""

import asyncio

from feynman_engine.callbacks.delivery import callback_relays
from feynman_engine.callbacks.settings import CallbackSettings
from feynman_engine.db.callback_tables import platform_event
from feynman_engine.db.connection import Database
from feynman_engine.jobs.periodic import in_background, repeat
from feynman_engine.jobs.retention import Retention
from feynman_engine.outbox.relay import running
from feynman_engine.settings import WorkerSettings


async def run_callbacks(
    db: Database,
    settings: CallbackSettings,
    timers: WorkerSettings,
    grace_seconds: float,
    stopping: asyncio.Event,
) -> None:
    tidy = Retention(db, timers.outbox_retention_days, platform_event).run_once
    async with (
        callback_relays(db, settings) as relays,
        running(relays, grace_seconds=grace_seconds),
        in_background(repeat(tidy, timers.retention_interval_seconds)),
    ):
        await stopping.wait()
