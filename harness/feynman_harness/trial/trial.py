"""One trial under way: its requests, the wait for the end of their work, and its record."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from feynman_harness.channels.http.calls import OutboundCall
from feynman_harness.channels.step import Gate, Step
from feynman_harness.errors import StartError
from feynman_harness.postgres.changes import Change
from feynman_harness.target.service_process import ServiceProcess
from feynman_harness.target.spec import Rule
from feynman_harness.trial.background import SLOW_LOOP_SECONDS
from feynman_harness.trial.caller import Caller
from feynman_harness.trial.history import Exit, History, Moment, RuleResult, Stall
from feynman_harness.trial.idle import RESTLESS_SECONDS
from feynman_harness.trial.naming import Namer
from feynman_harness.trial.operation import Operation, Work
from feynman_harness.trial.pace import Pace
from feynman_harness.trial.plans import Plan
from feynman_harness.trial.rule_watch import RuleWatch
from feynman_harness.trial.service import LiveService
from feynman_harness.waiting import happens

IsSettled = Callable[[History, bool], bool]
"""Whether a longer wait could not improve this record. It is told whether background work may still come."""

GRACE_SECONDS = 2
"""For a late write of a service that has shown no background work, or whose `until` speaks of the last but one."""
REDO_SECONDS = 1.2
HURRY_SECONDS = 0.05
MOST_RESTARTS = 3


class Trial:
    def __init__(
        self, plan: Plan, service: LiveService, operation: Operation, rules: Sequence[Rule], pace: Pace
    ) -> None:
        self.service, self.operation, self.pace = service, operation, pace
        self.stack, self.log = service.stack, service.log
        self.record = History(plan)
        """The parts of the history that the driver of the plan sets."""
        self.patience = self.full_patience = self.stack.target.patience_seconds
        self.recovery = self.patience
        """How long background work gets to put a wrong outcome right."""
        self.grace: float = GRACE_SECONDS
        self.is_settled: IsSettled = lambda *_: True
        self.works: list[Work] = []
        self.callers: list[Caller] = []
        self.last_fault = 0.0
        self.may_redo = False
        """The service was told that a step failed which in fact took effect, and may do it again after a pause."""
        self.longest_wait = 0.0
        self.rules = RuleWatch(self.stack.db, rules, forgives_the_past=operation.own_ids)
        self._rule_results: list[RuleResult] = []
        self._exits: list[Exit] = []
        self._changes: list[Change] = []
        self._first_outcome: tuple[list[Change], list[OutboundCall]] | None = None
        self._tables: set[str] | None = None
        self._crash: Exception | None = None

    def begin(self, works: Sequence[Work]) -> None:
        """What has happened so far was preparation, and is forgotten."""
        self.works, self.callers = list(works), []
        self.log.take()
        self.service.drain()
        self._changes.clear()
        self.stack.outbound.clear()

    def end(self) -> None:
        for caller in self.callers:
            caller.stop()
        self.log.gate, self.log.on_commit = Gate(), None
        self.end_holds()

    def end_holds(self) -> None:
        self.log.release()
        self.hold_wake_ups(False)

    def hold_wake_ups(self, holding: bool) -> None:
        """Keep NOTIFY and Redis's blocking reads from telling workers of new work."""
        self.stack.wire.hold_notifications(holding)
        if self.stack.redis_wire and self.service.watches_state:
            self.stack.redis_wire.hold_wake_ups(holding)

    def note(self, **facts: object) -> None:
        self.record = replace(self.record, **facts)  # type: ignore[arg-type]

    def send(self, work: Work, *, retries: bool = True) -> Caller:
        self.callers.append(caller := Caller(work, retries=retries))
        return caller

    def is_background(self, sql: str) -> bool:
        return sql in self.pace.background.heartbeats or self.operation.ignores(sql)

    def last_write(self) -> float:
        writes = self.log.last_write.copy().items()
        return max((at for sql, at in writes if not self.is_background(sql)), default=0)

    def look_at_rules(self, moment: Moment, commit: Step | None = None) -> None:
        self.rules.show((caller.attempts for caller in self.callers), list(self.stack.outbound))
        self._rule_results += self.rules.look(moment, commit)

    def watch_commits(self) -> None:
        """From now on, run the `always` rules in every committed state."""

        def look(commit: Step) -> None:
            try:
                self.look_at_rules("at a commit", commit)
            except Exception as error:  # this thread has nobody to raise it to
                self._crash = error

        self.log.on_commit = look if self.rules.has_always_rules else None

    def keep_outcome(self) -> None:
        """Record the rows and calls as they are now, whatever happens later."""
        self._first_outcome = list(self._collect()), list(self.stack.outbound)

    def history(self) -> History:
        if self._crash:
            raise self._crash
        steps, attempts = tuple(self.log.steps), tuple(tuple(caller.attempts) for caller in self.callers)
        changes, calls = self._first_outcome or (self._collect(), self.stack.outbound)
        self.rules.show(attempts, list(self.stack.outbound))
        at_the_end = [*self.rules.look("at the end"), *self.rules.look("once the work had settled")]
        return replace(
            self.record,
            attempts=attempts,
            sides=tuple(self.works.index(caller.work) for caller in self.callers),
            steps=steps,
            points=Namer(self.is_background).count_all(steps),
            changes=tuple(changes),
            calls=tuple(calls),
            rule_results=(*self._rule_results, *at_the_end),
            failed_checks=self._failed_checks(),
            exits=tuple(self._exits),
            span=(self.service.booted_at, time.time()),
            longest_wait=self.longest_wait,
        )

    def wait(self, condition: Callable[[], object], seconds: float | None = None) -> bool:
        """Whether the condition came true. A process that exits meanwhile is started again, as a supervisor would."""
        while self._revive():
            began = time.monotonic()
            longest = (
                seconds or self.patience + self.pace.pause
            )  # the pause is ours, and not the service's delay
            if not happens(lambda: not self.service.is_sound or condition(), longest):
                return False
            if self.service.is_sound:
                self.longest_wait = max(self.longest_wait, time.monotonic() - began)
                return True
        return False

    def restart(self, processes: Collection[ServiceProcess]) -> None:
        self.log.release()
        earlier = len(self._collect())
        self.note(restarted=True)
        try:
            self.service.restart(*processes)
        except StartError as error:
            self.note(stall=Stall("start", detail=str(error)))
        self.service.note_start(self._collect()[earlier:])

    def is_done(self) -> bool:
        """No work is due for requests that were all refused."""
        if not (self.operation.own_ids or any(caller.accepted for caller in self.callers)):
            return True
        return all(work.done() for work in self.works if work.done)

    def is_finished(self) -> bool:
        return all(caller.answered for caller in self.callers) and self.is_done() and self.is_quiet()

    def is_quiet(self, pause: float = 0) -> bool:
        """Whether no write is to come: each loop has looked again and found nothing, and the service is idle."""
        if self.operation.own_ids:
            return True
        last_write = self.last_write()
        last_sign = max([last_write, *(c.attempts[-1].answered_at for c in self.callers if c.attempts)])
        is_timer_spent = self.pace.pause > SLOW_LOOP_SECONDS and self._is_done_as_usual()
        return (
            time.monotonic() >= last_sign + max(pause, 0 if is_timer_spent else self.pace.pause)
            and not self.silent_loops(max(last_write, self.last_fault), self.awaited_loops())
            and (self.service.idle.is_idle() or self._only_loops_run(last_sign))
            and self.last_write() == last_write
        )

    def _only_loops_run(self, last_sign: float) -> bool:
        """On a loaded machine quick loops may never leave the service idle, so a long silence has to do."""
        silence = min(self.patience / 2, RESTLESS_SECONDS)
        return bool(self.pace.background.periods) and time.monotonic() > last_sign + silence

    def loops(self) -> dict[str, float]:
        """Those that could take up what this trial has written."""
        background = self.pace.background
        if not (background.periods and self.service.watches_state):
            return {}
        self._tables = self._tables or self.service.rows.tables()
        beaten = {(change.table, change.operation) for change in background.changes}
        written = {c.table for c in self._collect() if (c.table, c.operation) not in beaten}
        return {**self.pace.loops, **(background.loops_for(written, self._tables) if written else {})}

    def silent_loops(self, since: float, loops: Collection[str]) -> list[str]:
        return sorted(sql for sql in loops if self.log.last_success.get(sql, 0) <= since)

    def settle(self, *, hurried: bool = False) -> None:
        """Wait for the end of the work, and then for as long as its outcome may yet come right."""
        hurry = self.operation.hurry if hurried else None
        hurried_at = time.monotonic()

        def is_finished() -> bool:
            nonlocal hurried_at
            finished, now = self.is_finished(), time.monotonic()
            waits_on_a_timer = now > max(hurried_at, self.last_write()) + HURRY_SECONDS
            if hurry and not finished and waits_on_a_timer and not self.service.idle.is_computing():
                hurry(self.stack)
                hurried_at = now
            return finished

        began = time.monotonic()
        if self.wait(lambda: is_finished() or self._is_hopeless()) and not self._is_hopeless():
            self._linger()
        elif not is_finished():
            self.note_stall(time.monotonic() - began)
            if not self._is_hopeless():
                # An operator would now restart it. The rules are judged on what that leaves.
                self.restart(self.stack.running)
                self.wait(is_finished, min(self.patience, max(GRACE_SECONDS, 2 * self.longest_wait)))
        self._revive()

    def note_stall(self, seconds: float) -> None:
        periods = self.pace.background.periods
        overdue = [sql for sql, period in periods.items() if 2 * period < seconds]
        if self.record.stall:
            return
        if len(self._exits) > MOST_RESTARTS:
            stall = Stall("exits")
        elif silent := self.silent_loops(time.monotonic() - seconds / 2, overdue):
            stall = Stall("loop", seconds, "\n".join(f"  {sql}" for sql in silent))
        elif waiting := [caller for caller in self.callers if not caller.answered]:
            stall = Stall("request", seconds, attempts=tuple(waiting[0].attempts))
        else:
            stall = Stall("work", seconds)
        self.note(stall=stall, was_impatient=self.patience < self.full_patience)

    def _linger(self) -> None:
        """A lease may have to run out before lost work is done again, and nothing shows that from outside."""
        own_ids = self.operation.own_ids
        is_hidden = all(len(caller.attempts) == 1 and caller.accepted for caller in self.callers)
        if self.may_redo and is_hidden and not own_ids and self.service.idle.may_act_later():
            due = self.last_fault + REDO_SECONDS
            self.wait(lambda: time.monotonic() > due and self.is_quiet(), self.patience + REDO_SECONDS)
        if self.is_settled(self.history(), True) or not (own_ids or self.service.idle.may_act_later()):
            return
        if own_ids:
            is_open_ended = bool(self.pace.background.periods) and not any(work.done for work in self.works)
        else:
            may_go_on = self.record.fired or not any(work.done for work in self.works)
            is_open_ended = bool(may_go_on and (self.pace.has_background_work or self.loops()))
        seconds, began = self.recovery if is_open_ended else self.grace, time.monotonic()
        if self.wait(lambda: self.is_settled(self.history(), is_open_ended) and self.is_quiet(), seconds):
            self.note(recovered_after=time.monotonic() - began)
        else:
            self.note(gave_up_after=seconds, was_impatient=is_open_ended and seconds < self.full_patience)

    def _is_hopeless(self) -> bool:
        """Whether it is certain already that a longer wait would change nothing."""
        if waiting := [caller for caller in self.callers if not caller.answered]:
            error = self.pace.repeat_error
            return all(c.has_settled() and error and c.attempts[-1].status == error for c in waiting)
        if self.operation.own_ids or self.is_done():
            return False
        return not self.service.idle.may_act_later() and self.service.idle.is_idle() and not self.is_done()

    def awaited_loops(self) -> dict[str, float]:
        """Of the slow ones, only those that take this operation's work, until it is done as in a clean run."""
        loops, pace = self.loops(), self.pace
        slow = {sql for sql, period in loops.items() if period > SLOW_LOOP_SECONDS}
        workers = slow & (pace.loops.keys() if pace.commits else pace.background.slow_workers)
        workers = set() if workers and self._is_done_as_usual() else workers
        return {sql: period for sql, period in loops.items() if sql in workers or sql not in slow}

    def _is_done_as_usual(self) -> bool:
        """Whether one request has led to every commit of a clean run, and to none of them twice."""
        if not (self.pace.commits and self.last_write() > self.last_fault and len(self.callers) == 1):
            return False
        made = {
            point for point in Namer(self.is_background).count_all(list(self.log.steps)) if point.is_commit
        }
        return made == self.pace.commits

    def _collect(self) -> list[Change]:
        self._changes += self.service.drain()
        return self._changes

    def _failed_checks(self) -> dict[str, str]:
        failed: dict[str, str] = {}
        for clause, check in (item for work in self.works for item in work.checks.items()):
            try:
                check()
            except AssertionError as error:
                failed.setdefault(clause, str(error).strip())
        return failed

    def _revive(self) -> bool:
        """Returns whether the service is worth waiting for."""

        def is_lost() -> bool:
            return len(self._exits) > MOST_RESTARTS or (self.record.stall or Stall("work")).on == "start"

        if not is_lost() and (dead := [process for process in self.stack.processes if process.died]):
            self._exits.append(Exit(dead[0].name, dead[0].describe()))
            self.restart(dead)
        return not is_lost()
