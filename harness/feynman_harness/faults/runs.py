"""Runs of one operation: a fresh start for each, the wait for its end, and what clean ones teach."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager

from feynman_harness.channels.step import Gate
from feynman_harness.errors import StartError
from feynman_harness.faults.bench import Bench, happens
from feynman_harness.faults.client import Client
from feynman_harness.faults.habits import Habits
from feynman_harness.faults.judge import BLOCKS, COMMITS, FINISHES, LIVENESS, RESUMES, SURVIVES, Breach, Judge
from feynman_harness.faults.operation import Operation, Work
from feynman_harness.target.service_process import ServiceProcess
from feynman_harness.target.spec import Rule

GRACE_SECONDS = 2
"""For a settled rule to come true after `done`, which may speak of the last write but one."""
HURRY_SECONDS = 0.05
MOST_RESTARTS = 3


class Runs:
    def __init__(
        self, bench: Bench, operation: Operation, rules: Sequence[Rule], excused: Collection[str]
    ) -> None:
        self.bench = bench
        self.operation = operation
        self.rules = [rule for rule in rules if rule.id not in excused]
        self.excused = excused
        """Conventions to which the target has not opted in."""
        self.habits = Habits()
        self.patience = bench.lab.target.patience_seconds
        self.resets = True
        """Whether putting the data back is as good as a reboot. Not so for a service that remembers."""
        self.slowest = 0.0
        """The longest wait that ended well."""
        self.failed: set[str] = set()
        """Clauses that already have their finding, and need not be waited for again."""
        self.witnessed: dict[str, Breach] = {}
        """Breaches in any run that no short wait can explain. Even if they never repeat, nothing may pass."""

    @property
    def first_patience(self) -> float:
        """Enough for nearly any recovery. What outlasts it is tried again with full patience, never reported."""
        return min(
            self.patience,
            max(self.patience / (3 if self.operation.own_ids and not self.failed else 20), 2 * self.slowest),
        )

    def is_background(self, sql: str) -> bool:
        return sql in self.habits.heartbeats or self.operation.ignores(sql)

    def make_fresh(self) -> None:
        bench = self.bench
        if bench.is_sound and (self.operation.own_ids or not bench.runs):
            return
        if not (self.resets and bench.restore()):
            self.reboot()

    def reboot(self) -> None:
        self.bench.boot()
        if self.resets and not self.operation.own_ids:
            self.bench.save()

    @contextmanager
    def start(self, patience: float, *, despite_exits: bool = False) -> Iterator["Run"]:
        """A process that has exited since the last run means a reboot, unless this run is to report it."""
        if self.bench.is_sound or not despite_exits:
            self.make_fresh()
        self.bench.runs += 1
        run = Run(self, patience)
        try:
            run.prepare()
            yield run
        finally:
            run.end()


class Run:
    def __init__(self, runs: Runs, patience: float) -> None:
        self.runs = runs
        self.bench = runs.bench
        self.stack, self.tap = runs.bench.stack, runs.bench.tap
        self.patience = patience
        self.judge = Judge(self.stack.db, runs.rules, forgives_the_past=runs.operation.own_ids)
        self.works: list[Work] = []
        self.clients: list[Client] = []
        self._restarts = 0

    def prepare(self) -> None:
        self._revive()
        began = time.monotonic()
        self.works += self.runs.operation.works(self.stack)
        if not self.runs.operation.own_ids and self.last_write() > began:
            self.wait(self._is_quiet)
        self.tap.take_log()

    def end(self) -> None:
        for client in self.clients:
            client.stop()
        self.tap.gate, self.tap.on_commit = Gate(), None
        self.end_holds()
        self.runs.witnessed |= self._facts()

    def _facts(self) -> dict[str, Breach]:
        breaches = dict(self.judge.breaches)
        if self.runs.operation.own_ids and not breaches.keys() & LIVENESS:
            return breaches
        at_any_time = {SURVIVES, COMMITS, BLOCKS, *(r.id for r in self.runs.rules if r.when == "always")}
        return {clause: breach for clause, breach in breaches.items() if clause in at_any_time}

    def end_holds(self) -> None:
        self.tap.release()
        self.stack.wire.hold_notifications(False)

    def send(self, work: Work, *, retries: bool = True) -> Client:
        self.clients.append(client := Client(work, retries=retries))
        return client

    def last_write(self) -> float:
        writes = self.tap.last_write.copy().items()
        return max((at for sql, at in writes if not self.runs.is_background(sql)), default=0)

    def wait(self, condition: Callable[[], object], seconds: float | None = None) -> bool:
        """A process that exits meanwhile is reported and started again, as its supervisor would."""
        while self._revive():
            began = time.monotonic()
            if not happens(lambda: not self.bench.is_sound or condition(), seconds or self.patience):
                return False
            if self.bench.is_sound:
                self.runs.slowest = max(self.runs.slowest, time.monotonic() - began)
                return True
        return False

    def is_finished(self) -> bool:
        if not all(client.answered for client in self.clients):
            return False
        if not all(work.done() for work in self.works if work.done):
            return False
        return self.runs.operation.own_ids or self._is_quiet()

    def settle(self, *, hurried: bool = False) -> None:
        """Wait for the end of the work, and judge it."""
        hurry = self.runs.operation.hurry if hurried else None
        hurried_at = time.monotonic()

        def is_finished() -> bool:
            nonlocal hurried_at
            finished, now = self.is_finished(), time.monotonic()
            waits_on_a_timer = now > max(hurried_at, self.last_write()) + HURRY_SECONDS
            if hurry and not finished and waits_on_a_timer and not self.bench.is_computing():
                hurry(self.stack)
                hurried_at = now
            return finished

        if not self.wait(is_finished):
            self._report_stuck()
            # An operator would now restart it. The rules are judged on what that leaves.
            self.patience = min(self.patience, max(GRACE_SECONDS, 2 * self.runs.slowest))
            self.restart(self.stack.running)
            self.wait(is_finished)
        self._judge_the_end()

    def _judge_the_end(self) -> None:
        habits = self.runs.habits
        checks = [
            item for work in self.works for item in work.checks.items() if item[0] not in self.runs.excused
        ]
        breaches: dict[str, Breach] = {}

        def only_known_failures_remain() -> bool:
            nonlocal breaches
            breaches = self.judge.unsettled(checks)
            return breaches.keys() <= self.runs.failed

        # With nothing to say when background work ends, a rule may yet come true at any time.
        open_ended = (habits.loops or habits.pause) and not any(work.done for work in self.works)
        self.wait(only_known_failures_remain, None if open_ended else GRACE_SECONDS)
        for clause, breach in breaches.items():
            self.judge.report(clause, breach)
        self.judge.always("at the end")
        for step in list(self.tap.log):
            if step.commits and step.tag == "ROLLBACK" and not step.error:
                what = "The service sent COMMIT after an error, and the server rolled everything back"
                self.judge.report(COMMITS, Breach(what, _listing(s.sql for s in step.transaction.statements)))
        self._revive()

    def _is_quiet(self) -> bool:
        """No write is to come: each loop has looked again and found nothing, and the service is at rest."""
        last_write = self.last_write()
        if self._silent_loops(max(last_write, self.tap.last_fault)):
            return False
        if time.monotonic() < last_write + self.runs.habits.pause:
            return False
        self.bench.wait_for_rest()
        return self.last_write() == last_write

    def loops_are_alive(self) -> bool:
        now = time.monotonic()
        if not (alive := self.wait(lambda: not self._silent_loops(now))):
            self._report_stuck()
        return alive

    def _silent_loops(self, since: float) -> list[str]:
        return sorted(sql for sql in self.runs.habits.loops if self.tap.last_success.get(sql, 0) <= since)

    def _report_stuck(self) -> None:
        waited = f"{self.patience:.3g} s"
        if self._restarts > MOST_RESTARTS:
            self.judge.report(FINISHES, Breach("The service keeps exiting, so the work never finished"))
        elif silent := self._silent_loops(time.monotonic() - self.patience / 2):
            detail = (
                f"This ran again and again before, and has not come back in {waited}:\n{_listing(silent)}"
            )
            self.judge.report(RESUMES, Breach("A background loop stopped for good", detail))
        elif waiting := [client for client in self.clients if not client.answered]:
            detail = f"After {waiting[0].sends} tries in {waited}, {waiting[0].last_heard}."
            self.judge.report(FINISHES, Breach("The request never succeeded again", detail))
        else:
            heard = "; ".join(dict.fromkeys(client.last_heard for client in self.clients if client.status))
            detail = f"It was not done after {waited}. {heard[:1].upper()}{heard[1:]}"
            self.judge.report(FINISHES, Breach("The background work never finished", detail.strip()))

    def _revive(self) -> bool:
        """Returns whether the service is worth waiting for."""
        if self._restarts <= MOST_RESTARTS and (dead := [p for p in self.stack.processes if p.died]):
            self.judge.report(SURVIVES, Breach(f"{dead[0].name} exited by itself", dead[0].describe()))
            self._restarts += 1
            self.restart(dead)
        return self._restarts <= MOST_RESTARTS

    def restart(self, processes: Collection[ServiceProcess]) -> None:
        self.tap.release()
        try:
            self.bench.restart(*processes)
        except StartError as error:
            self.judge.report(FINISHES, Breach("The service could not start again", str(error)))
            self._restarts = MOST_RESTARTS + 1


def _listing(statements: Iterable[str]) -> str:
    return "\n".join(f"  {sql}" for sql in statements)
