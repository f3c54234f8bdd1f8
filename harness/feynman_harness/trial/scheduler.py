"""Running two sides in one chosen order."""

import time
from collections import Counter
from typing import Literal

from feynman_harness.channels.step import WRITING_TAGS, Step
from feynman_harness.postgres.database import Database
from feynman_harness.trial.caller import Caller
from feynman_harness.trial.history import Interleaving, TracedStep
from feynman_harness.trial.naming import digest
from feynman_harness.trial.plans import Schedule, Switch, Workers
from feynman_harness.trial.race_gate import RaceGate, Side, Stop
from feynman_harness.trial.step_log import wake
from feynman_harness.trial.trial import Trial
from feynman_harness.waiting import wait_for

STALL_SECONDS = 3
MOST_REPEATS = 10
"""A side that runs one statement this much more often than in a clean run is spinning on the other."""
BLOCKERS = """
    with recursive blocker(pid) as (
        select unnest(pg_blocking_pids(%s)) union select unnest(pg_blocking_pids(pid)) from blocker)
    select from blocker where pid = any(%s)"""

Turn = Literal["step", "answer", "blocked", "ended", "stalled"]


class Scheduler:
    def __init__(self, trial: Trial, gate: RaceGate, usual: Counter[str], workers: Workers | None) -> None:
        self._interleaving = Interleaving()
        self._trial = trial
        self._gate = gate
        self._usual = usual
        self._slowest = trial.pace.seconds
        self._workers = workers
        self._callers: dict[Side, Caller] = {}
        self._counts: Counter[tuple[int, str]] = Counter()
        self._lines: dict[Step, TracedStep] = {}
        self._polls_accounted = len(gate.polls)
        self._polls_taken = 0

    def follow(self, schedule: Schedule) -> Interleaving:
        switches, sides = list(schedule.switches), self._gate.sides
        side, has_yielded = sides[schedule.first], False
        while not all(each.ended for each in sides):
            other = sides[1 - side.index]
            self._gate.give_turn(side)
            turn = self._next_turn(side, other)
            if turn == "stalled":
                self._interleaving.stalled = True
                break
            if turn == "answer":
                self._answer(side, side.answered.popleft())
                continue
            if turn != "step":
                side.ended |= turn == "ended"
                side = other
                continue
            step = side.waiting[0].step
            nth = self._counts[side.index, _name(step)] + 1
            here = Switch(digest(side.index, _name(step), nth), side.index, _name(step))
            spins = nth > self._usual[step.sql] + MOST_REPEATS and not other.ended and not has_yielded
            if (has_yielded := spins) or switches[:1] == [here]:
                if not spins:
                    del switches[0]
                    self._interleaving.switches.append(here)
                side = other
                continue
            changes_nothing = here in schedule.switches or (self._workers and not side.backends)
            if not switches and not other.ended and not changes_nothing and _matters(step):
                self._interleaving.choices.append(here)
            self._send(side, side.waiting.popleft())
        return self._interleaving

    def _next_turn(self, side: Side, other: Side) -> Turn:
        if not side.started:
            self._start(side)
        trial, active = self._trial, time.monotonic()
        # Only while the other side is stopped in mid-way can this one be waiting for it in the process.
        may_stall = (other.started and not other.ended) or trial.log.held_count or self._workers
        limit = max(STALL_SECONDS, 2 * self._slowest) if may_stall else trial.full_patience
        began = active
        busy: list[bool] = []

        def turn() -> Turn | None:
            nonlocal active
            if side.ended or not trial.service.is_sound:
                return "ended"
            if side.answered:
                return "answer"
            if side.waiting and not side.running:
                return "step"
            if side.running and not other.ended and self._is_blocked(trial.stack.db, side, other):
                return "blocked"
            if not side.running and self._has_returned(side):
                return "ended"
            if not side.running and not other.ended and self._is_queued(side, other):
                return "blocked"
            now = time.monotonic()
            if now > active + limit / 2:
                busy.append(trial.service.idle.is_computing())
            if now > active + limit and sum(busy) > len(busy) / 2 and now < began + trial.full_patience:
                active = now  # it is slow, not waiting
                busy.clear()
            return "stalled" if now > active + limit else None

        return wait_for(turn, "a side's next step", trial.full_patience + 2 * limit)

    def _start(self, side: Side) -> None:
        side.started = True
        if self._workers:
            self._gate.give_poll(side)
            self._polls_taken += 1
        else:
            self._callers[side] = self._trial.send(self._trial.works[side.index], retries=False)

    def _has_returned(self, side: Side) -> bool:
        if not self._workers:
            return self._callers[side].has_returned() and not side.waiting
        if len(self._gate.polls) + self._polls_taken > self._polls_accounted:
            self._polls_accounted += 1
            return True
        return False

    def _send(self, side: Side, stop: Stop) -> None:
        step = stop.step
        self._counts[side.index, _name(step)] += 1
        side.running.append(step)
        side.backends.add(step.backend)
        if step.sql or _matters(step):
            self._write_line(side, step, "")
        wake(stop.waiter)

    def _answer(self, side: Side, stop: Stop) -> None:
        step = stop.step
        side.running.remove(step)
        if line := self._lines.get(step):
            line = self._write_line(side, step, "goes on, ") if line.note else line
            line.note = (line.note + _outcome(step)).removesuffix(", ")
        workers = self._workers
        if (
            workers
            and step.commits
            and (_found_nothing(step, workers) or (workers.until_claimed and _has_claimed(step)))
        ):
            side.ended = True  # and it stays stopped, so that it is not mistaken for the other
        else:
            wake(stop.waiter)

    def _is_blocked(self, db: Database, side: Side, other: Side) -> bool:
        step = side.running[0]
        if not db.exists(BLOCKERS, [step.backend, list(other.backends - {step.backend})]):
            return False
        if line := self._lines.get(step):
            line.note = "waits for the other's lock"
        self._interleaving.blocked_poll |= bool(self._workers and step.sql == self._workers.poll)
        return True

    def _is_queued(self, side: Side, other: Side) -> bool:
        """Whether it has sent a command on a Redis connection on which a step of the other is stopped."""
        queued = (at for stop in list(other.waiting) for at in stop.step.queued_behind())
        is_queued = any(self._gate.side_at(at) is side for at in queued)
        return is_queued and not self._trial.service.idle.is_computing()

    def _write_line(self, side: Side, step: Step, note: str) -> TracedStep:
        line = self._lines[step] = TracedStep(side=side.index, sql=_name(step), note=note)
        self._interleaving.trace.append(line)
        return line


def _name(step: Step) -> str:
    return step.sql or "(implicit commit)"


def _matters(step: Step) -> bool:
    """To switch before a commit that publishes nothing is to switch before the statement after it."""
    return not step.commits or step.publishes


def _found_nothing(commit: Step, workers: Workers) -> bool:
    poll, *rest = commit.transaction.statements
    return poll.sql == workers.poll and not (rest or poll.rows or poll.wrote or poll.error)


def _has_claimed(commit: Step) -> bool:
    return any(step.wrote and step.tag in WRITING_TAGS for step in commit.transaction.statements)


def _outcome(step: Step) -> str:
    if step.error:
        return f"error {step.error}"
    if step.commits and not step.is_batch:
        return "rolled back" * (step.tag == "ROLLBACK")
    return f"{step.rows} row{'s' * (step.rows != 1)}"
