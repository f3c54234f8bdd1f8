"""The gate that stays on the proxy for as long as a service runs."""

import asyncio
import time
from collections.abc import Callable

from feynman_harness.channels.step import Action, Gate, Step
from feynman_harness.loop import background


class Tap(Gate):
    """Logs every step, can hold new transactions back, and hands each step on to `gate`."""

    def __init__(self) -> None:
        self.gate = Gate()
        self.log: list[Step] = []
        self.last_success: dict[str, float] = {}
        self.last_write: dict[str, float] = {}
        self.last_fault = 0.0
        self.on_commit: Callable[[], object] | None = None
        """Run on a thread after each commit of a write, before the service hears of it."""
        self.held_count = 0
        self._holds: Callable[[Step], bool] = lambda _: False
        self._changed = asyncio.Event()

    def hold(self, which: Callable[[Step], bool] = lambda _: True) -> None:
        """Transactions are held before their first statement, so they block nobody."""
        self._holds = which
        background().call_soon_threadsafe(self._changed.set)

    def release(self) -> None:
        self.hold(lambda _: False)

    def take_log(self) -> list[Step]:
        taken = list(self.log)
        del self.log[: len(taken)]
        return taken

    async def before(self, step: Step) -> Action:
        while step.opens and self._holds(step):
            self._changed.clear()
            self.held_count += 1
            try:
                await self._changed.wait()
            finally:
                self.held_count -= 1
        return await self.gate.before(step)

    async def after(self, step: Step) -> Action:
        if not step.is_housekeeping:
            self.log.append(step)
            if not step.error:
                self.last_success[step.sql] = time.monotonic()
            if step.wrote:
                self.last_write[step.sql] = time.monotonic()
        if step.committed_writes and (on_commit := self.on_commit):
            await asyncio.to_thread(on_commit)
        return await self.gate.after(step)


def wake(waiter: asyncio.Future[None]) -> None:
    """Let a parked connection go on, from any thread. Its client may have hung up meanwhile."""

    def resolve() -> None:
        if not waiter.done():
            waiter.set_result(None)

    background().call_soon_threadsafe(resolve)
