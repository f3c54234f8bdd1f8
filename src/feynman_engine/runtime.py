"""Wires a process together. Its services start and stop side by side, and their resources outlive them all.

Each role imports only what it runs, which is most of a process's start-up time.
"""

import asyncio
import gc
import os
import signal
import threading
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

import structlog

from feynman_engine.callbacks.settings import CallbackSettings, load_callback_settings
from feynman_engine.db.connection import Database
from feynman_engine.evaluation.definitions import REGISTRY
from feynman_engine.jobs.queue import JobQueue
from feynman_engine.settings import ApiSettings, Settings, WorkerSettings, load

log = structlog.get_logger()

# Runs until the event is set, then finishes its work within the grace period.
Service = Callable[[asyncio.Event], Coroutine[Any, Any, None]]

_CLOSING_SECONDS = 4  # beyond the grace period: to hand work back and close connections


async def run(settings: Settings, *, api: bool, worker: bool) -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(
            number, _stop, number, stopping, settings.shutdown_grace_seconds
        )
    callbacks = load_callback_settings()
    db = Database(settings.database_url.get_secret_value(), settings.database_pool_size)
    queue = JobQueue(settings, REGISTRY)
    try:
        services = [
            *(_api_services(db, queue, settings, callbacks) if api else ()),
            *(_worker_services(db, queue, settings, callbacks) if worker else ()),
        ]
        async with asyncio.TaskGroup() as group:
            for service in services:
                group.create_task(service(stopping))
            gc.freeze()  # what start-up built lives for ever, and need not be scanned again
            gc.enable()
            log.info("started", api=api, worker=worker, mode=settings.feynman_engine_mode)
    finally:
        await queue.aclose()
        await db.close()
    log.info("stopped")


def _api_services(
    db: Database, queue: JobQueue, settings: Settings, callbacks: CallbackSettings | None
) -> list[Service]:
    api = load(ApiSettings)
    from feynman_engine.http.app import api_app
    from feynman_engine.http.server import listen, serve

    app = api_app(db, queue, settings, api, callbacks)
    return [partial(serve, app, listen(settings.host, api.port), settings)]


def _worker_services(
    db: Database, queue: JobQueue, settings: Settings, callbacks: CallbackSettings | None
) -> list[Service]:
    from feynman_engine.evaluation.worker import run_evaluations
    from feynman_engine.llm.settings import LlmSettings

    worker = load(WorkerSettings)
    services: list[Service] = [partial(run_evaluations, db, queue, settings, worker, load(LlmSettings))]
    if callbacks:
        from feynman_engine.callbacks.worker import run_callbacks

        services.append(partial(run_callbacks, db, callbacks, worker, settings.shutdown_grace_seconds))
    if worker.worker_port:
        from feynman_engine.http.app import probes_app
        from feynman_engine.http.server import listen, serve

        listener = listen(settings.host, worker.worker_port)
        services.append(partial(serve, probes_app(db, queue), listener, settings))
    return services


def _stop(number: signal.Signals, stopping: asyncio.Event, grace_seconds: float) -> None:
    if stopping.is_set():
        if number is signal.SIGINT:  # a person's second Ctrl-C. Supervisors repeat SIGTERM without haste
            _give_up("second_interrupt")
        return
    log.info("stopping", grace_seconds=grace_seconds)
    stopping.set()
    deadline = threading.Timer(grace_seconds + _CLOSING_SECONDS, _give_up, ["deadline_passed"])
    deadline.daemon = True
    deadline.start()


def _give_up(reason: str) -> None:
    """Safe at any moment: leases and claims expire, and another process takes the work over."""
    log.error("shutdown_forced", reason=reason)
    os._exit(1)
