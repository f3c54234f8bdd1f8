"""Turns NOTIFY into wake-ups. Relays also poll, so a missed one costs time and nothing else."""

import asyncio
from collections.abc import Callable, Sequence
from typing import NoReturn

import structlog

from feynman_engine.db.connection import Database

log = structlog.get_logger()


async def back_off(failures: int) -> None:
    """Wait after a database error, but not after the first: most are a single broken connection."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError  # closing a broken connection raised its own error over this one
    await asyncio.sleep(min(0.05 * (failures - 1) ** 2, 1))


async def listen(db: Database, subscribers: Sequence[tuple[str, str, Callable[[], None]]]) -> NoReturn:
    """Call each (channel, lane, wake) when its channel is notified with that lane, or with none."""
    failures = 0
    while True:
        try:
            async with await db.connect_apart() as driver:
                for channel in sorted({channel for channel, _, _ in subscribers}):
                    await driver.execute(f'LISTEN "{channel}"')
                failures = 0
                for _, _, wake in subscribers:  # for what was written while nobody listened
                    wake()
                async for notification in driver.notifies():
                    for channel, lane, wake in subscribers:
                        if channel == notification.channel and notification.payload in (lane, ""):
                            wake()
        except Exception as error:
            log.warning("outbox_listener_lost", exc_info=error)
        failures += 1
        await back_off(failures)
