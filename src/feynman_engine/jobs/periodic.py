"""Background duties that outlive every error."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any, NoReturn

import structlog

from feynman_engine.outbox.listener import back_off

log = structlog.get_logger()


async def repeat(duty: Callable[[], Awaitable[object]], every: float = 0) -> NoReturn:
    """After a failure the duty is tried again at once, not a period later."""
    failures = 0
    while True:
        try:
            await duty()
        except Exception as error:
            failures += 1
            log.warning("duty_failed", duty=duty.__qualname__, exc_info=error)
            await back_off(failures)
        else:
            failures = 0
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError  # a library swallowed it
            if every:
                await asyncio.sleep(every)


@asynccontextmanager
async def in_background(*loops: Coroutine[Any, Any, object]) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(loop) for loop in loops]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
