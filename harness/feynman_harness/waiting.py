"""Waiting on a condition: the only kind of waiting in the harness and the packs."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from feynman_harness.errors import WaitTimeout

T = TypeVar("T")

FIRST_PAUSE = 0.002
LONGEST_PAUSE = 0.05


class Cancelled(BaseException):
    """The run is being torn down, and this thread must let go of its service."""


class _ThreadState(threading.local):
    cancel: threading.Event | None = None
    """Once it is set, the next wait on this thread raises Cancelled."""


this_thread = _ThreadState()


def happens(condition: Callable[[], object], seconds: float) -> bool:
    """Whether the condition comes true in time."""
    with suppress(WaitTimeout):
        return bool(wait_for(condition, "", seconds))
    return False


def wait_for(condition: Callable[[], T | None], what: str, seconds: float = 60) -> T:
    """Return the condition's first true value. `what` completes the words "waited for"."""
    __tracebackhide__ = True
    deadline = time.monotonic() + seconds
    pause = FIRST_PAUSE
    while True:
        if this_thread.cancel and this_thread.cancel.is_set():
            this_thread.cancel = None  # its teardown has waits of its own
            raise Cancelled
        # Read the clock first: a harness that was starved of CPU still takes one look after the deadline.
        expired = time.monotonic() > deadline
        if value := condition():
            return value
        if expired:
            raise WaitTimeout(f"Waited {seconds:g} s in vain for {what}")
        time.sleep(pause)
        pause = min(pause * 1.4, LONGEST_PAUSE)
