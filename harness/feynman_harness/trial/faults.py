"""Carrying out the plans that act at one step: a fault, a kill that many requests share, and a pause."""

import asyncio
import time
from collections.abc import Callable

from feynman_harness.channels.step import Action, Fault, Gate, Step
from feynman_harness.errors import Inconclusive
from feynman_harness.trial.naming import Namer, Point
from feynman_harness.trial.plans import Injection, Pause, SharedKill
from feynman_harness.trial.step_log import wake
from feynman_harness.trial.trial import GRACE_SECONDS, Trial
from feynman_harness.waiting import happens

ACTIONS = {
    Fault.ERROR: Action.FAIL,
    Fault.THROTTLE: Action.THROTTLE,
    Fault.CUT_BEFORE: Action.CUT,
    Fault.CUT_AFTER: Action.ANSWER_AND_CUT,
    Fault.CUT_STREAM: Action.CUT_STREAM,
    Fault.LOST_ACK: Action.CUT,
    Fault.KILL: Action.CUT,
}
QUEUED_SECONDS = 0.15
"""A request that writes nothing for this long is taken to be queued behind a stopped one. A wrong guess only
leaves its step for the next kill."""
HANG_UP_SECONDS = 10
SURVIVED = (
    "SIGKILL did not end the process that owned the connection, so no crash was tried. "
    "The start command must run the server itself, and not ask another program to."
)


class Injector(Gate):
    """Acts at the step for which it is armed.

    Only the server knows whether a statement writes, so a write is first run, and then undone by its fault.
    Nothing of it was committed, so to the service and the data that is the same as never running it.
    """

    def __init__(self, trial: Trial) -> None:
        self.armed: Injection | Pause | None = None
        self.passed: list[Point] = []
        """The steps seen since it was armed."""
        self.stopped: dict[Step, asyncio.Future[None]] = {}
        """Where a kill or a pause is due."""
        self._trial = trial
        self._namer = Namer(trial.is_background)
        trial.log.gate = self

    def arm(self, plan: Injection | Pause) -> None:
        self._namer, self.passed = Namer(self._trial.is_background), []
        self.armed = plan

    def let_go(self) -> None:
        for waiter in self.stopped.values():
            wake(waiter)

    def freeze(self) -> None:
        """Hold any retry back: after it, a service with no transaction looks like one that has."""
        self._trial.log.hold()
        self._trial.watch_commits()
        self._trial.last_fault = time.monotonic()

    async def before(self, step: Step) -> Action:
        plan = self.armed
        if plan and plan.precedes_step and self._namer.upcoming(step) == plan.point:
            return await self._fire(plan, step)
        return Action.PASS

    async def after(self, step: Step) -> Action:
        if (plan := self.armed) and (point := self._namer.count(step)):
            self.passed.append(point)
            if point == plan.point and not plan.precedes_step:
                return await self._fire(plan, step)
        return Action.PASS

    async def _fire(self, plan: Injection | Pause, step: Step) -> Action:
        if isinstance(plan, Pause) or plan.fault is Fault.KILL:
            waiter = self.stopped[step] = asyncio.get_running_loop().create_future()
            self.armed = None
            await waiter
        else:
            self.freeze()
            self.armed = None
        return Action.PASS if isinstance(plan, Pause) else ACTIONS[plan.fault]


def inject(trial: Trial, plan: Injection) -> None:
    if injector := _reach(trial, plan):
        trial.note(fired=(plan,))
        trial.may_redo = plan.fault is Fault.LOST_ACK
        _recover(trial, injector)


def pause(trial: Trial, plan: Pause) -> None:
    if injector := _reach(trial, plan):
        stopped_at = time.monotonic()
        trial.watch_commits()
        try:
            longest = 2 * max(trial.awaited_loops().values(), default=0) + GRACE_SECONDS
            happens(lambda: not trial.silent_loops(stopped_at, trial.awaited_loops()), longest)
            wait_while_it_moves(trial, max(trial.pace.pause, QUEUED_SECONDS))
        finally:
            injector.let_go()
        trial.settle()


def share_a_kill(trial: Trial, plan: SharedKill) -> None:
    """The last steps go first, since a request that is stopped may block the steps after it for those that follow."""
    hit: list[Injection] = []
    spare = [*trial.works, *(trial.operation.works(trial.stack)[0] for _ in plan.kills[1:])]
    trial.works.clear()
    injector, reach = Injector(trial), len(plan.order)

    def has_arrived() -> bool:
        return not injector.armed or (len(trial.works) == 1 and trial.is_finished())

    for kill in reversed(plan.kills):
        if plan.order.index(kill.point) > reach:
            continue
        injector.arm(kill)
        trial.works.append(spare.pop())
        trial.send(trial.works[-1])
        wait_while_it_moves(trial, QUEUED_SECONDS if hit else trial.patience, has_arrived)
        injector.armed = None
        if len(injector.stopped) > len(hit):
            hit.append(kill)
            wait_while_it_moves(trial, 0)  # or its other branches would be counted as the next request's
        elif hit:
            reach = max((plan.order.index(p) for p in injector.passed if p in plan.order), default=-1)
        else:
            break
    trial.note(fired=tuple(hit), reached=bool(hit))
    _recover(trial, injector)


def _reach(trial: Trial, plan: Injection | Pause) -> Injector | None:
    """Send the request, and wait until it comes to the plan's step. None if it never does."""
    injector = Injector(trial)
    injector.arm(plan)
    trial.send(trial.works[0])
    has_ended = trial.wait(lambda: not injector.armed or trial.is_finished())
    if not injector.armed or (has_ended and trial.wait(lambda: not injector.armed, trial.grace)):
        return injector
    injector.armed = None
    injector.let_go()
    trial.note(reached=False)
    if not has_ended:
        trial.note_stall(trial.patience)
        trial.restart(trial.stack.running)
    return None


def _recover(trial: Trial, injector: Injector) -> None:
    killed = []
    if injector.stopped:
        injector.freeze()
        killed = trial.service.owners([step.client_port for step in injector.stopped])
        for process in killed:
            process.kill()
        # A channel cancels the wait of a connection that has closed.
        has_died = happens(lambda: all(w.done() for w in injector.stopped.values()), HANG_UP_SECONDS)
        injector.let_go()
        if not has_died:
            trial.service.close()
            raise Inconclusive(SURVIVED)
    trial.look_at_rules("right after the fault")
    trial.log.release()
    if killed:
        if trial.operation.hurry:  # a service may look for abandoned work as it starts, and then not for long
            trial.operation.hurry(trial.stack)
        trial.restart(killed)
    trial.settle(hurried=True)


def wait_while_it_moves(
    trial: Trial, seconds: float, has_arrived: Callable[[], bool] = lambda: False
) -> None:
    """A stopped transaction keeps its channel busy, so only the writes and the threads can tell."""
    began, calm = time.monotonic(), 0

    def has_stopped() -> bool:
        nonlocal calm
        silent = time.monotonic() > max(began, trial.last_write()) + seconds
        calm = calm + 1 if silent and not trial.service.idle.is_computing() else 0
        return calm > 2 or has_arrived()

    trial.wait(has_stopped, max(2 * seconds, 5))
