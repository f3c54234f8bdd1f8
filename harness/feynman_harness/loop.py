"""The one background event loop. The fakes and the proxy live on it, so that suites stay synchronous."""

import asyncio
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

import uvloop

T = TypeVar("T")

_starting = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None


def background() -> asyncio.AbstractEventLoop:
    global _loop
    with _starting:
        if _loop is None:
            _loop = uvloop.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="feynman-loop", daemon=True).start()
        return _loop


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run on the background loop and wait for the result. Not for use from that loop."""
    future = asyncio.run_coroutine_threadsafe(coroutine, background())
    try:
        return future.result()
    finally:
        future.cancel()  # after Ctrl-C the coroutine must not run on
