"""Turns NOTIFY into wake-ups. Relays also poll, so a missed one costs time and nothing else."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import structlog
from sqlalchemy.ext.asyncio import AsyncEngine

log = structlog.get_logger()


async def back_off(failures: int) -> None:
    """Wait after a database error, but not after the first: most are a single broken connection."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError  # closing a broken connection raised its own error over this one
    await asyncio.sleep(min(0.05 * (failures - 1) ** 2, 1))


async def listen(engine: AsyncEngine, subscribers: Sequence[tuple[str, Callable[[], None]]]) -> NoReturn:
    """Call each (channel, wake) when its channel is notified, over one connection kept out of the pool."""
    failures = 0
    while True:
        try:
            async with engine.connect() as connection:
                raw = await connection.get_raw_connection()
                driver: Any = raw.driver_connection
                raw.detach()
                await driver.set_autocommit(True)
                for channel in sorted({channel for channel, _ in subscribers}):
                    await driver.execute(f'LISTEN "{channel}"')
                failures = 0
                for _, wake in subscribers:  # for what was written while nobody listened
                    wake()
                async for notification in driver.notifies():
                    for channel, wake in subscribers:
                        if channel == notification.channel:
                            wake()
        except Exception as error:
            log.warning("outbox_listener_lost", exc_info=error)
        failures += 1
        await back_off(failures)
