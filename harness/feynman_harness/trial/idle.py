"""Whether a service is at work, or only waiting. On a loaded machine, silence alone does not tell."""

import asyncio
import time

from feynman_harness import loop
from feynman_harness.target.stack import Stack
from feynman_harness.trial.activity import Activity
from feynman_harness.trial.step_log import StepLog
from feynman_harness.waiting import happens

SAMPLES = 2
RESTLESS_SECONDS = 15
"""A service that is busy for this long with no work in hand spins, and from then on only its steps count."""


class IdleDetector:
    """Looks at every thread of the service and at every channel."""

    def __init__(self, stack: Stack, log: StepLog) -> None:
        self._stack = stack
        self._log = log
        self._activity = Activity(stack)
        self._listed: tuple[int, int] | None = None
        self._spins = False

    def is_computing(self) -> bool:
        """Whether a thread is running, or is waiting for its turn on a core."""
        listing = len(self._stack.processes), int(4 * time.monotonic())
        if listing != self._listed:
            self._listed = listing
            self._activity.find_processes()
        return not self._spins and self._activity.is_running()

    def is_idle(self) -> bool:
        """Work is always in a thread, in a channel, or on its way between the two, where the count shows it."""
        count = self._log.count
        for _ in range(SAMPLES):
            if self.is_computing() or loop.run(self._channels_are_busy()):
                return False
        return not self.is_computing() and count == self._log.count

    def wait(self, seconds: float) -> bool:
        return happens(self.is_idle, seconds)

    def wait_until_started(self, seconds: float) -> None:
        """`ready` speaks for the process that listens. A worker beside it may still be loading."""
        self._spins = not self.wait(max(seconds, RESTLESS_SECONDS))

    def may_act_later(self) -> bool:
        """False only if the service cannot have a timer, so that once idle it stays so until the next request."""
        self._activity.find_processes()
        return self._activity.may_have_timers()

    async def _channels_are_busy(self) -> bool:
        for _ in range(3):  # lets the channels read what is waiting in their sockets
            await asyncio.sleep(0)
        return any(channel.is_busy for channel in self._stack.channels)
