"""Carrying out a schedule, and finding out what a race of workers needs."""

from collections import Counter
from dataclasses import replace
from functools import partial

from feynman_harness.channels.step import Step
from feynman_harness.errors import Inconclusive
from feynman_harness.trial.plans import Schedule, Workers
from feynman_harness.trial.race_gate import RaceGate
from feynman_harness.trial.scheduler import STALL_SECONDS, Scheduler
from feynman_harness.trial.trial import Trial
from feynman_harness.waiting import happens

MORE_LOOPS_SECONDS = 1.1
"""Long enough to see a loop that polls each second."""


class NoWorker(Inconclusive):
    """The operation has no background work that two processes could compete for."""


def follow(trial: Trial, plan: Schedule, usual: Counter[str]) -> None:
    """`usual` says how often a clean run has each statement."""
    gate = trial.log.gate = RaceGate(
        partial(_is_unordered, trial), plan.workers.poll if plan.workers else None
    )
    trial.watch_commits()
    try:
        if workers := plan.workers:
            caller = trial.send(trial.works[0])
            if not trial.wait(
                lambda: caller.answered and len(gate.polls) >= workers.count, trial.full_patience
            ):
                raise Inconclusive(f"Two workers did not both look for work with: {workers.poll}")
        elif plan.holds_background:
            # Workers that acted on one side's writes would make each run different.
            # A queue that is left running, though, needs its notifications.
            trial.hold_wake_ups(not trial.operation.unordered)
            trial.log.hold(partial(_is_held, trial))
            trial.service.idle.wait(1)
        interleaving = Scheduler(trial, gate, usual, plan.workers).follow(plan)
        interleaving.held_background = bool(trial.log.held_count)
    finally:
        gate.open()
    trial.note(interleaving=interleaving, reached=len(interleaving.switches) == len(plan.switches))
    trial.end_holds()
    if interleaving.stalled and not plan.switches and not plan.workers:
        for work in trial.works:
            if all(caller.work is not work for caller in trial.callers):
                trial.send(work, retries=False)
    _keep_first_outcome(trial)
    for caller in trial.callers:
        caller.allow_retries()
    trial.settle(hurried=True)


def find_worker(trial: Trial) -> Workers:
    """With the loops held until the request is answered, the poll is the first statement to find the work."""
    background = trial.pace.background
    trial.hold_wake_ups(True)
    trial.log.hold(partial(_is_held, trial))
    caller = trial.send(trial.works[0])
    trial.wait(lambda: caller.answered, max(STALL_SECONDS, trial.grace))
    start = len(trial.log.steps)
    trial.end_holds()
    trial.settle()
    was_enqueued = any(
        step.channel == "redis" and step.wrote and not trial.is_background(step.sql)
        for step in trial.log.steps[:start]
    )
    for step in trial.log.steps[start:]:
        is_find = (step.wrote and step.sql not in background.heartbeats) or (
            step.rows and step.sql not in background.productive
        )
        if step.channel != "http" and step.opens and is_find and not trial.operation.ignores(step.sql):
            is_polled = step.sql in background.statements
            if (was_enqueued and not is_polled) or (step.channel == "redis" and step.wrote):
                raise NoWorker("A worker takes its job from Redis in one step, which no other can share.")
            return Workers(step.sql, _command_of(trial, step))
    raise NoWorker("No worker took anything from the database after the request was answered.")


def count_loops(trial: Trial, workers: Workers) -> Workers:
    trial.log.hold(lambda step: step.sql == workers.poll)
    trial.send(trial.works[0])
    twin = trial.stack.processes[-1]
    happens(lambda: trial.log.held_count > 1 or twin.died, trial.patience)
    if trial.log.held_count < 2:
        trial.service.dismiss_twin()
        raise NoWorker(f"A second worker never looked for work with: {workers.poll}\n{twin.describe()}")
    if not workers.until_claimed:  # each further loop's poll would look like the end of a turn
        happens(lambda: False, MORE_LOOPS_SECONDS)
    count = trial.log.held_count
    trial.end_holds()
    trial.settle()
    return replace(workers, count=count)


def _command_of(trial: Trial, poll: Step) -> str:
    """A worker that connects anew for each poll has closed this connection, so it is caught at its next one."""
    if len(owners := trial.service.owners([poll.client_port])) > 1:
        ports: list[int] = []

        def is_poll(step: Step) -> bool:
            ports.extend([step.client_port] * (step.sql == poll.sql))
            return step.sql == poll.sql

        trial.log.hold(is_poll)
        trial.wait(lambda: ports)
        owners = trial.service.owners(ports)
    return owners[0].command


def _keep_first_outcome(trial: Trial) -> None:
    """A race is judged by its first answers. The retries that follow show only whether the service recovers."""
    callers = trial.callers
    if trial.operation.own_ids or not trial.wait(lambda: all(caller.has_returned() for caller in callers)):
        return
    if not all(caller.answered for caller in callers):
        trial.wait(lambda: trial.is_done() and trial.is_quiet())
        trial.keep_outcome()


def _is_unordered(trial: Trial, sql: str) -> bool:
    operation = trial.operation
    return (
        sql in trial.pace.background.statements or operation.ignores(sql) or operation.leaves_unordered(sql)
    )


def _is_held(trial: Trial, step: Step) -> bool:
    return _is_unordered(trial, step.sql) and not trial.operation.leaves_unordered(step.sql)
