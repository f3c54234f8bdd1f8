"""The sweep: every fault at every step of an operation."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import cycle, islice

from feynman_harness.channels.step import Fault
from feynman_harness.checks.examination import MOSTLY_WAITING_SECONDS, Examination, Record
from feynman_harness.checks.learning import chores, trouble
from feynman_harness.checks.parallel import spread
from feynman_harness.errors import Inconclusive
from feynman_harness.oracles.violation import LIVENESS
from feynman_harness.trial.history import History
from feynman_harness.trial.naming import Point
from feynman_harness.trial.plans import CheckUp, Clean, Injection, Plan, SharedKill
from feynman_harness.trial.trials import Trials

FAULTS_TO_WEAR = 24
"""A service gets at least this many errors before its check-up, which is more than most pools have connections."""
SERVICES_WHILE_WAITING = 6


class Sweep:
    def __init__(self, examination: Examination) -> None:
        self.examination = examination
        self.records: dict[Injection, Record] = {}
        self.doubts: dict[Injection, str] = {}
        self.dropped: set[Point] = set()
        """Steps that turned out to be no regular part of the operation."""
        self.equivalent: list[Injection] = []
        self.over_budget: list[Injection] = []
        self._trials = examination.trials

    @property
    def injections(self) -> list[Injection]:
        points = [point for point in self.examination.baseline.points if point not in self.dropped]
        return [Injection(point, fault) for point in points for fault in point.faults]

    def run(self, injections: Sequence[Injection], kills_until: float = float("inf")) -> None:
        """Kills come last: they cost a restart each, and would heal what the other faults have worn down."""
        examination, trials = self.examination, self._trials
        if not trials.operation.own_ids:
            self.equivalent = self._equivalent_kills(injections)
        others = [one for one in injections if one.fault is not Fault.KILL]
        kills = [one for one in injections if one.fault is Fault.KILL and one not in self.equivalent]
        if trials.pace.seconds > MOSTLY_WAITING_SECONDS and trials.pace.has_background_work:
            others, kills = ([], []) if self._try_side_by_side([*others, *kills]) else (others, kills)
        for injection in others:
            self._try(injection)
        if others and trials.undoes:
            self._wear(others)
            examination.attempt(CheckUp())
        for kill in self._kill_together(kills) if trials.operation.own_ids else kills:
            if time.monotonic() < kills_until:
                self._try(kill)
            else:
                self.over_budget.append(kill)

    def replay(self, steps: Sequence[tuple[str, str]]) -> None:
        """Each step is a point's id and a fault. The last is the finding's own."""
        known = {(one.point.id, one.fault.value): one for one in self.injections}
        if all(step in known for step in steps):
            plans = [known[step] for step in steps]
            self._keep(plans[-1], self.examination.repeat(plans))
        if not self.records and not self.doubts:
            raise Inconclusive("The operation no longer has this step. Search again with `feynman sweep`.")

    def _try(self, injection: Injection) -> None:
        examination = self.examination
        if injection.point in self.dropped:
            return
        if not self._trials.service.is_sound and self._trials.undoes and self._trials.since_boot:
            examination.attempt(CheckUp())  # a process has exited since the last trial
        self._keep(injection, examination.attempt(injection))

    def _keep(self, injection: Injection, record: Record) -> None:
        examination = self.examination
        if not record[0].reached:  # an earlier fault may have harmed the service
            record = examination.repeat([injection], must_be_new=True)
        if record[0].reached:
            self.records[injection] = record
            return
        clean = self._trials.run(Clean(), patient=True)
        if trouble(self._trials, clean) or injection.point in clean.points.keys() - chores(clean):
            self.doubts[injection] = f"The fault never fired: {injection}"
        else:
            self.dropped.add(injection.point)

    def _wear(self, tried: Sequence[Injection]) -> None:
        """Give the service more of the same faults, so that a small leak adds up to something that shows."""
        examination, trials = self.examination, self._trials
        if trials.operation.own_ids or trials.service.faults >= FAULTS_TO_WEAR or examination.findings:
            return
        quick = [one for one in tried if one in self.records and self.records[one][0].longest_wait < 0.5]
        errors = [one for one in quick if one.fault is Fault.ERROR] or quick
        for injection in islice(cycle(errors), FAULTS_TO_WEAR - trials.service.faults):
            if examination.violations(examination.attempt(injection)) or examination.findings:
                return

    def _equivalent_kills(self, injections: Sequence[Injection]) -> list[Injection]:
        """Kills inside one transaction leave the same state, unless a call or a commit of another lies between."""
        run, equivalent = self.examination.baseline.runs[0], set[Point]()
        seen: set[object] = set()
        for point, step in run.points.items():
            if point.is_commit:
                seen.clear()
            elif step.transaction in seen:
                equivalent.add(point)
            seen.add(step.transaction)
        return [one for one in injections if one.fault is Fault.KILL and one.point in equivalent]

    def _kill_together(self, kills: list[Injection]) -> list[Injection]:
        """Returns those that must be tried alone, because nothing else would tell which is to blame."""
        examination, left = self.examination, list(kills)
        while len(left) > 1 and not examination.findings:
            history = self._trials.run(SharedKill(tuple(left), examination.baseline.points))
            violations = examination.violations([history])
            examination.unrepeatable += [(history.plan, found) for found in violations if not history.stall]
            if not history.fired or any(violation.clause in LIVENESS for violation in violations):
                break
            if not violations:
                self.records |= dict.fromkeys(history.fired, (history,))
            left = [kill for kill in left if kill not in history.fired]
        return [kill for kill in kills if kill not in self.records]

    def _try_side_by_side(self, injections: Sequence[Injection]) -> bool:
        """Trials that wait seconds for a poll leave the cores idle, so each of several services takes some."""
        first = self._trials
        if first.operation.own_ids:
            return False
        histories: dict[Plan, tuple[History, list[Plan]]] = {}
        check_ups: list[tuple[History, list[Plan]]] = []

        def run(injection: Injection, trials: Trials) -> None:
            histories[injection] = trials.run(injection), trials.since_boot[:-1]
            if trials.undoes and injection.fault is not Fault.KILL and injection in last_before_kills:
                check_ups.append((trials.run(CheckUp()), trials.since_boot[:-1]))

        last_before_kills = [one for one in injections if one.fault is not Fault.KILL][
            -SERVICES_WHILE_WAITING:
        ]
        with ExitStack() as teardown:
            lanes = [first, *(first.on_another_service() for _ in range(SERVICES_WHILE_WAITING - 1))]
            for lane in lanes[1:]:
                teardown.enter_context(closing(lane.service))
            spread((partial(run, injection) for injection in injections), lanes)
        for injection in injections:
            self._keep(injection, self.examination.confirm(*histories[injection]))
        for history, earlier in check_ups:
            self.examination.confirm(history, earlier)
        return True
