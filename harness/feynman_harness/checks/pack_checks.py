"""Sweeps and races of a pack's operations: what the fixtures `sweep` and `race` give."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from feynman_harness.channels.step import Fault
from feynman_harness.checks.examination import Examination
from feynman_harness.checks.learning import first_run, learn
from feynman_harness.checks.race import RaceSearch, muster_workers
from feynman_harness.checks.searches import run_race, run_sweep
from feynman_harness.checks.watch import SHORT_WATCH_SECONDS
from feynman_harness.oracles.violation import BUILT_IN
from feynman_harness.report.evidence import Evidence
from feynman_harness.target.lab import Lab
from feynman_harness.trial.background import Background, learn_background
from feynman_harness.trial.operation import Operation
from feynman_harness.trial.pace import Pace
from feynman_harness.trial.plans import Clean, Schedule
from feynman_harness.trial.service import LiveService
from feynman_harness.trial.trials import Trials
from feynman_harness.waiting import happens


@dataclass
class SpareServices:
    """Services that came through unharmed, left running for the next item."""

    _services: dict[object, tuple[LiveService, Background]] = field(default_factory=dict)

    def take(self, lab: Lab, operation: Operation) -> tuple[LiveService, Background]:
        key = operation.variant, operation.roles, operation.own_ids
        if key in self._services:
            return self._services.pop(key)
        service = LiveService(lab, operation.variant, operation.roles, watches_state=not operation.own_ids)
        try:
            service.boot()
            service.log.take()
            began = time.monotonic()
            happens(
                lambda: False, SHORT_WATCH_SECONDS
            )  # how often a service polls cannot be asked, only seen
            return service, learn_background(
                service.log.take(), began, time.monotonic(), changes=service.drain()
            )
        except BaseException:
            service.close()
            raise

    def give_back(self, operation: Operation, service: LiveService, background: Background) -> None:
        self._services[operation.variant, operation.roles, operation.own_ids] = service, background

    def close(self) -> None:
        while self._services:
            self._services.popitem()[1][0].close()


@dataclass
class _PackCheck:
    lab: Lab
    evidence: Evidence
    marked: Sequence[str]
    spare: SpareServices

    def _clauses(self, operation: Operation) -> list[str]:
        rules = self.lab.target.rules_for(operation.name)
        return list(dict.fromkeys([*self.marked, *(rule.id for rule in rules), *BUILT_IN]))

    def _is_in_focus(self, operation: Operation) -> bool:
        return self.evidence.focus.get("of", operation.name) == operation.name

    @contextmanager
    def _examined(self, operation: Operation, order: tuple[int, ...] = (0,)) -> Iterator[Examination]:
        lab = self.lab
        clauses = [clause for pack in lab.packs for clause in pack.clauses]
        excused = {c.id for c in clauses if c.level == "convention" and not lab.target.conventions}
        rules = [rule for pack in lab.packs for rule in pack.manifest.rules if rule.id in self.marked]
        rules = [rule for rule in (*rules, *lab.target.rules_for(operation.name)) if rule.id not in excused]
        service, background = self.spare.take(lab, operation)
        is_unharmed = False
        try:
            trials = Trials(service, operation, rules, Pace(background))
            baseline = learn(trials, first_run(trials, Clean(order)))
            yield (examination := Examination(trials, replace(baseline, has_outcomes=False), excused))
            is_unharmed = operation.own_ids and not examination.findings
        finally:
            if is_unharmed:
                self.spare.give_back(operation, service, background)
            else:
                service.close()


class Sweeper(_PackCheck):
    def __call__(
        self, operation: Operation, *, faults: Sequence[str] = tuple(Fault), first_times_only: bool = False
    ) -> None:
        """Inject each fault at each step, and judge the rules of the clauses that the item is marked with.

        Items that each take some of the `faults` spread one sweep over several processes.
        `first_times_only` leaves out a statement's repeats, and says so in the report.
        """
        if not self._is_in_focus(operation):
            return
        chosen = set(map(Fault, faults))
        with self._examined(operation) as examination:
            spared = [point for point in examination.baseline.points if first_times_only and point.nth > 1]
            clauses = self._clauses(operation)
            run_sweep(
                examination,
                self.evidence,
                clauses,
                lambda one: one.fault in chosen and one.point not in spared,
            )
        if spared:
            tried = f"{', '.join(faults)} was tried where each statement first runs"
            self.evidence.blind_spot(f"{operation.name}: {tried}, and not at its {len(spared)} repeats.")


class Racer(_PackCheck):
    def __call__(
        self,
        operation: Operation,
        *,
        sides: tuple[str, str] | None = None,
        preemptions: int = 1,
        holds_background: bool = True,
    ) -> None:
        """Race the pair of works that the operation prepares. Name the `sides` if the two are not alike.

        With `holds_background`, the service's loops wait until each schedule is over.
        """
        if self._is_in_focus(operation):
            with self._examined(operation, (0, 1)) as examination:
                start = Schedule(0, holds_background=holds_background)
                search = RaceSearch(examination, start, preemptions, is_symmetric=sides is None)
                run_race(search, self.evidence, self._clauses(operation), sides or ("A", "B"))

    def workers(
        self,
        operation: Operation,
        *,
        preemptions: int = 1,
        until_claimed: bool = False,
        blocking: str | None = None,
    ) -> None:
        """Race the worker and a second copy of it for the operation's background work.

        With `until_claimed` a worker's turn ends at its first committed write. `blocking` is the clause that
        fails if one worker's claim waits for the other's lock.
        """
        if self._is_in_focus(operation):
            with self._examined(operation) as examination:
                workers = muster_workers(examination.trials, until_claimed=until_claimed, blocking=blocking)
                search = RaceSearch(examination, Schedule(0, workers=workers), preemptions, is_symmetric=True)
                run_race(search, self.evidence, self._clauses(operation), ("worker A", "worker B"))
