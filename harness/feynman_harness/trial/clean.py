"""Carrying out the plans that have no fault."""

import time

from feynman_harness.trial.background import SLOW_LOOP_SECONDS
from feynman_harness.trial.caller import Caller
from feynman_harness.trial.faults import QUEUED_SECONDS, wait_while_it_moves
from feynman_harness.trial.operation import Work
from feynman_harness.trial.plans import Clean
from feynman_harness.trial.trial import Trial


def run_clean(trial: Trial, plan: Clean) -> None:
    """A later request is sent only once, since what it is told the first time is what the run is to show."""
    if plan.leaves_gaps:
        trial.service.rows.skip_sequence_values()

    def is_quiet() -> bool:
        return trial.is_quiet() and (
            not trial.service.idle.may_act_later() or trial.is_quiet(plan.watch_seconds)
        )

    trial.watch_commits()
    for number, side in enumerate(plan.order):
        if number:
            trial.wait(trial.is_quiet)
        may_retry = number == 0 or trial.operation.own_ids
        caller = _send_ahead_of_workers(trial, trial.works[side], retries=may_retry)
        if not trial.wait(caller.has_settled if may_retry else caller.has_returned):
            trial.note_stall(trial.patience)
            return
        if may_retry and not caller.answered:
            return
    if all(caller.answered for caller in trial.callers):
        trial.settle()
    else:
        trial.wait(trial.is_quiet)
    if plan.watch_seconds and not trial.record.stall:
        waited = trial.longest_wait
        trial.wait(is_quiet, trial.patience + plan.watch_seconds)
        trial.longest_wait = waited


def run_restart(trial: Trial) -> None:
    trial.restart(trial.stack.running)
    trial.wait(trial.is_quiet)


def check_up(trial: Trial) -> None:
    """Shows damage that only the next request meets, such as a used-up pool or a worker that no longer listens."""
    began = time.monotonic()
    loops = [sql for sql, period in trial.pace.background.periods.items() if period <= SLOW_LOOP_SECONDS]
    trial.send(trial.works[0])
    if trial.wait(lambda: not trial.silent_loops(began, loops)):
        trial.settle()
    else:
        trial.note_stall(trial.patience)
        trial.restart(trial.stack.running)


def _send_ahead_of_workers(trial: Trial, work: Work, *, retries: bool) -> Caller:
    """Redis hands out a job at once. A worker that overtook the request here would make its harm look normal."""
    redis = trial.stack.redis_wire
    if not (redis and trial.service.watches_state):
        return trial.send(work, retries=retries)
    redis.hold_wake_ups(True)
    caller = trial.send(work, retries=retries)
    wait_while_it_moves(trial, QUEUED_SECONDS, caller.has_returned)
    redis.hold_wake_ups(False)
    return caller
