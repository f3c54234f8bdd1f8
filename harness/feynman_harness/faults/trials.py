"""One run with one fault, or many runs that share one kill."""

import time
from collections.abc import Sequence

from feynman_harness.faults import processes
from feynman_harness.faults.injection import Cell, Injector
from feynman_harness.faults.judge import FINISHES, LIVENESS, Breach
from feynman_harness.faults.operation import Unprepared
from feynman_harness.faults.points import Point
from feynman_harness.faults.runs import GRACE_SECONDS, Run, Runs

Breaches = dict[str, Breach]

QUEUED_SECONDS = 0.15
"""A run that writes nothing for this long is taken to be queued behind a stopped one. A wrong guess only
leaves its step for the next kill."""


def try_fault(runs: Runs, cell: Cell, patience: float, watched: str | None = None) -> Breaches | None:
    """None if the fault never fired. The `watched` clause is judged at the commits before the fault too."""
    with runs.start(patience) as run:
        if watched:
            run.tap.on_commit = lambda: run.judge.at_a_commit(only=watched)
        injector = Injector(run)
        injector.arm(cell)
        run.send(run.works[0])
        run.wait(lambda: not injector.armed or run.is_finished())
        if not run.wait(lambda: not injector.armed, GRACE_SECONDS):
            injector.armed = None
            return None
        _recover(run, injector)
        return run.judge.breaches


def try_kills(runs: Runs, cells: Sequence[Cell], order: Sequence[Point]) -> tuple[list[Cell], Breaches]:
    """Stop a run of its own at each of as many steps as will go, and kill once: a restart is what costs.

    The last steps go first, since a run that is stopped may block the steps after it for those that follow.
    """
    hit: list[Cell] = []
    with runs.start(runs.first_patience) as run:
        spare = [*run.works, *(runs.operation.works(run.stack)[0] for _ in cells[1:])]
        run.works.clear()
        injector, reach = Injector(run), len(order)
        for cell in reversed(cells):
            if order.index(cell.point) > reach:
                continue
            injector.arm(cell)
            run.works.append(spare.pop())
            run.send(run.works[-1])
            _wait_while_it_moves(run, injector, QUEUED_SECONDS if hit else run.patience)
            injector.armed = None
            if len(injector.victims) > len(hit):
                hit.append(cell)
                _wait_while_it_moves(run, None, 0)  # or its other branches would be counted as the next run's
            elif hit:
                reach = max((order.index(point) for point in injector.passed if point in order), default=-1)
            else:
                break
        _recover(run, injector)
        return hit, run.judge.breaches


def check_up(runs: Runs, patience: float) -> Breaches:
    """Damage that shows only at the next request, such as a worker that no longer listens."""
    if not (runs.resets and runs.bench.runs):
        return {}
    try:
        with runs.start(patience, despite_exits=True) as run:
            run.send(run.works[0])
            if run.loops_are_alive():
                run.settle()
    except (AssertionError, Unprepared) as error:
        return {FINISHES: Breach("The next request could not be prepared", str(error))}
    return {clause: breach for clause, breach in run.judge.breaches.items() if clause in LIVENESS}


def _recover(run: Run, injector: Injector) -> None:
    killed = []
    if injector.victims:
        injector.freeze()
        killed = processes.owners(run.stack, [step.client_port for step in injector.victims])
        for process in killed:
            process.kill()
        injector.let_go()
    run.judge.always("right after the fault")
    run.tap.release()
    if killed:
        run.restart(killed)
    run.settle(hurried=True)


def _wait_while_it_moves(run: Run, injector: Injector | None, seconds: float) -> None:
    began, calm = time.monotonic(), 0

    def has_stopped() -> bool:
        nonlocal calm
        if injector and not injector.armed:
            return True
        silent = time.monotonic() > max(began, run.last_write()) + seconds
        calm = calm + 1 if silent and not run.bench.is_computing() else 0
        return calm > 2 or bool(injector and len(run.works) == 1 and run.is_finished())

    run.wait(has_stopped, max(seconds, 5))
