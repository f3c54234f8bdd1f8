"""The gate of a race: it stops each side's statements until the scheduler lets them through.

Only one side runs at a time, while the other waits for the database. So a new transaction belongs to the side
whose turn it is, and nothing in the service has to say who sent it.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from feynman_harness.channels.step import Action, Gate, Step, Transaction
from feynman_harness.trial.step_log import wake

LONGEST_TURN = 5


@dataclass(eq=False)
class Stop:
    step: Step
    waiter: asyncio.Future[None]


@dataclass(eq=False)
class Side:
    index: int
    waiting: deque[Stop] = field(default_factory=deque)
    """Steps that have not been sent to the server."""
    running: list[Step] = field(default_factory=list)
    answered: deque[Stop] = field(default_factory=deque)
    """Steps that the server has run, whose results the service has not been given."""
    backends: set[int] = field(default_factory=set)
    started: bool = False
    ended: bool = False


class RaceGate(Gate):
    def __init__(self, passes: Callable[[str], bool], poll: str | None) -> None:
        self.sides = (Side(0), Side(1))
        self.polls: deque[Stop] = deque()
        """In a race of workers, their next looks for work."""
        self._turns: list[tuple[float, Side]] = []
        self._passes = passes
        self._poll = poll
        self._owners: dict[Transaction, Side | None] = {}
        self._waiters: set[asyncio.Future[None]] = set()
        self._is_open = False
        self._no_poll_under_way = asyncio.Event()
        self._no_poll_under_way.set()

    def give_turn(self, side: Side) -> None:
        if self.side_at(None) is not side:
            self._turns.append((time.monotonic(), side))

    def side_at(self, moment: float | None) -> Side | None:
        """Whose turn it was then, or is now."""
        return next((side for at, side in reversed(self._turns) if moment is None or at <= moment), None)

    def give_poll(self, side: Side) -> None:
        stop = self.polls.popleft()
        self._owners[stop.step.transaction] = side
        side.waiting.append(stop)

    def open(self) -> None:
        self._is_open = True
        for waiter in list(self._waiters):
            wake(waiter)

    async def before(self, step: Step) -> Action:
        if step.opens:
            if step.sql == self._poll:
                await self._stop(step, self.polls)
                if step.transaction not in self._owners:
                    await self._wait_for_the_last_poll()
                return Action.PASS
            self._owners[step.transaction] = None if self._passes(step.sql) else self.side_at(step.sent_at)
        if side := self._side_of(step):
            await self._stop(step, side.waiting)
        return Action.PASS

    async def after(self, step: Step) -> Action:
        if side := self._side_of(step):
            await self._stop(step, side.answered)
        if step.committed_writes or (step.sql == self._poll and not (step.rows or step.wrote)):
            self._no_poll_under_way.set()
        return Action.PASS

    async def _wait_for_the_last_poll(self) -> None:
        """After the schedule the workers take turns, or chance would add races that no replay could repeat."""
        with suppress(TimeoutError):
            async with asyncio.timeout(LONGEST_TURN):
                while not self._no_poll_under_way.is_set():
                    await self._no_poll_under_way.wait()
        self._no_poll_under_way.clear()

    def _side_of(self, step: Step) -> Side | None:
        return None if step.is_housekeeping else self._owners.get(step.transaction)

    async def _stop(self, step: Step, queue: deque[Stop]) -> None:
        waiter: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiters.add(waiter)
        try:
            if not self._is_open:
                queue.append(Stop(step, waiter))
                await waiter
        finally:
            self._waiters.discard(waiter)
