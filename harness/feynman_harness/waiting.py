"""Waiting on a condition: the only kind of waiting in the harness and the packs."""

import time
from collections.abc import Callable
from typing import TypeVar

from feynman_harness.errors import WaitTimeout

T = TypeVar("T")

FIRST_PAUSE = 0.002
LONGEST_PAUSE = 0.05


def wait_for(condition: Callable[[], T | None], what: str, seconds: float = 60) -> T:
    """Return the condition's first true value. `what` completes the words "waited for"."""
    __tracebackhide__ = True
    deadline = time.monotonic() + seconds
    pause = FIRST_PAUSE
    while True:
        # Read the clock first: a harness that was starved of CPU still takes one look after the deadline.
        expired = time.monotonic() > deadline
        if value := condition():
            return value
        if expired:
            raise WaitTimeout(f"Waited {seconds:g} s in vain for {what}")
        time.sleep(pause)
        pause = min(pause * 1.4, LONGEST_PAUSE)
