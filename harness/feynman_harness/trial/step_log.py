"""The gate that stays on a service's channels for as long as it runs."""

import asyncio
import time
from collections.abc import Callable, Collection
from contextlib import suppress

from feynman_harness.channels.step import Action, Gate, Step
from feynman_harness.loop import background

LONGEST_COMMIT = 0.5
"""A commit that takes longer may be waiting for the very one that we keep back."""


class StepLog(Gate):
    """Logs every step, can hold new transactions back, and hands each step on to `gate`."""

    def __init__(self) -> None:
        self.gate = Gate()
        self.steps: list[Step] = []
        self.count = 0
        """Of all steps so far, housekeeping included."""
        self.last_success: dict[str, float] = {}
        self.last_write: dict[str, float] = {}
        self.on_commit: Callable[[Step], object] | None = None
        """Run on a thread after each commit of a write. Other commits wait, so that it sees every state."""
        self.held_count = 0
        self._holds: Callable[[Step], bool] = lambda _: False
        self._changed = asyncio.Event()
        self._committing: Step | None = None
        self._committed = asyncio.Event()

    def hold(self, which: Callable[[Step], bool] = lambda _: True) -> None:
        """Stop transactions before their first statement, where they block nobody."""
        self._holds = which
        background().call_soon_threadsafe(self._changed.set)

    def release(self) -> None:
        self.hold(lambda _: False)

    def take(self) -> list[Step]:
        taken = list(self.steps)
        del self.steps[: len(taken)]
        return taken

    def forget_all_but(self, statements: Collection[str]) -> None:
        """A service that puts names into its SQL has no end of statements, which a long run must not pile up."""
        for times in (self.last_success, self.last_write):
            for sql in times.copy().keys() - set(statements):
                del times[sql]

    async def before(self, step: Step) -> Action:
        while step.opens and self._holds(step):
            self._changed.clear()
            self.held_count += 1
            try:
                await self._changed.wait()
            finally:
                self.held_count -= 1
        action = await self.gate.before(step)
        if action is Action.PASS and self.on_commit and step.channel == "postgres" and step.publishes:
            await self._wait_for_the_last_commit()
            self._committing = step
        return action

    async def after(self, step: Step) -> Action:
        self.count += 1
        step.finished_at = time.monotonic()
        if not step.is_housekeeping:
            self.steps.append(step)
            if not step.error:
                self.last_success[step.sql] = step.finished_at
            if step.wrote:
                self.last_write[step.sql] = step.finished_at
        try:
            if step.committed_writes and (on_commit := self.on_commit):
                await asyncio.to_thread(on_commit, step)
        finally:
            if self._committing is step:
                self._committing = None
                self._committed.set()
        return await self.gate.after(step)

    async def _wait_for_the_last_commit(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(LONGEST_COMMIT):
                while self._committing:
                    self._committed.clear()
                    await self._committed.wait()


def wake(waiter: asyncio.Future[None]) -> None:
    """Let a stopped connection go on, from any thread. Its client may have hung up meanwhile."""

    def resolve() -> None:
        if not waiter.done():
            waiter.set_result(None)

    background().call_soon_threadsafe(resolve)
