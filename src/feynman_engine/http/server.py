"""Serves an application until the process is told to stop."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import uvicorn
from starlette.types import ASGIApp

from feynman_engine.http.pacing import PacedProtocol
from feynman_engine.settings import Settings, SettingsError

_KEEP_ALIVE_SECONDS = 75  # above a load balancer's usual 60, so that it never reuses a closing connection


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the runtime owns the signals


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SettingsError(f"HOST and port: cannot listen on {host}:{port}: {error.strerror}") from None


async def serve(app: ASGIApp, listener: socket.socket, settings: Settings, stopping: asyncio.Event) -> None:
    server = _Server(
        uvicorn.Config(
            app,
            http=partial(PacedProtocol, patience=settings.slow_client_seconds),  # type: ignore[arg-type]
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=settings.shutdown_grace_seconds,  # type: ignore[arg-type]
        )
    )
    async with asyncio.TaskGroup() as group:
        group.create_task(server.serve([listener]))
        await stopping.wait()
        server.should_exit = True
