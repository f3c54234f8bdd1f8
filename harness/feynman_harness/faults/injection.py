"""The five faults, and the gate that injects one."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from feynman_harness.channels.step import Action, Gate, Step
from feynman_harness.faults.points import Namer, Point
from feynman_harness.faults.runs import Run
from feynman_harness.faults.tap import wake


class Fault(StrEnum):
    ERROR = "error"
    CUT_BEFORE = "cut-before"
    CUT_AFTER = "cut-after"
    LOST_ACK = "lost-ack"
    KILL = "kill"


ACTIONS = {
    Fault.ERROR: Action.FAIL,
    Fault.CUT_BEFORE: Action.CUT,
    Fault.CUT_AFTER: Action.ANSWER_AND_CUT,
    Fault.LOST_ACK: Action.CUT,
    Fault.KILL: Action.CUT,
}
WORDS = {
    Fault.ERROR: "an SQL error at",
    Fault.CUT_BEFORE: "a cut connection before",
    Fault.CUT_AFTER: "a cut connection after",
    Fault.LOST_ACK: "a lost acknowledgement of",
    Fault.KILL: "SIGKILL after",
}


@dataclass(frozen=True)
class Cell:
    point: Point
    fault: Fault

    def __str__(self) -> str:
        return f"{WORDS[self.fault]} {self.point.label}" + f" (#{self.point.nth})" * (self.point.nth > 1)


def cells_of(point: Point) -> list[Cell]:
    """To its client an autocommitted write and its commit are one event, so they share the faults out."""
    if point.is_commit:
        faults = [Fault.CUT_AFTER, Fault.LOST_ACK, Fault.KILL] if point.is_implicit else list(Fault)
    else:
        faults = [Fault.ERROR, Fault.CUT_BEFORE, *[Fault.CUT_AFTER] * (not point.is_implicit), Fault.KILL]
    return [Cell(point, fault) for fault in faults]


class Injector(Gate):
    """Only the server knows whether a statement writes, so a write is first run, and then undone by its fault.

    Nothing of it was committed, so to the service and the data that is the same as never running it.
    """

    def __init__(self, run: Run) -> None:
        self.armed: Cell | None = None
        self.passed: list[Point] = []
        """The steps seen since it was armed."""
        self.victims: list[Step] = []
        """Stopped where a kill is due."""
        self._run = run
        self._is_background: Callable[[str], bool] = run.runs.is_background
        self._namer = Namer(self._is_background)
        self._waiters: list[asyncio.Future[None]] = []
        run.tap.gate = self

    def arm(self, cell: Cell) -> None:
        self._namer, self.passed = Namer(self._is_background), []
        self.armed = cell

    def let_go(self) -> None:
        for waiter in self._waiters:
            wake(waiter)

    async def before(self, step: Step) -> Action:
        cell = self.armed
        if cell and _prevents_commit(cell) and self._namer.upcoming(step) == cell.point:
            return await self._fire(cell, step)
        return Action.PASS

    async def after(self, step: Step) -> Action:
        if (cell := self.armed) and (point := self._namer.count(step)):
            self.passed.append(point)
            if point == cell.point and not _prevents_commit(cell):
                return await self._fire(cell, step)
        return Action.PASS

    async def _fire(self, cell: Cell, step: Step) -> Action:
        if cell.fault is Fault.KILL:
            self.victims.append(step)
            self._waiters.append(waiter := asyncio.get_running_loop().create_future())
            self.armed = None
            await waiter
        else:
            self.freeze()
            self.armed = None
        return ACTIONS[cell.fault]

    def freeze(self) -> None:
        """Hold any retry back: after it, a service with no transaction looks like one that has."""
        tap = self._run.tap
        tap.hold()
        tap.on_commit, tap.last_fault = self._run.judge.at_a_commit, time.monotonic()


def _prevents_commit(cell: Cell) -> bool:
    return cell.point.is_commit and cell.fault in (Fault.ERROR, Fault.CUT_BEFORE)
