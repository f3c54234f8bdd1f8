"""Running the sweeps and races of a target's own operations, on a few services that they share."""

import os
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

from feynman_harness.checks.examination import SLOW_BOOT_SECONDS
from feynman_harness.checks.learning import NO_WRITE, DoesNotWork
from feynman_harness.checks.operation_checks import OperationCheck
from feynman_harness.checks.parallel import spread
from feynman_harness.checks.planning import ITEM_PREFIX, PlannedCheck, find_subjects, plan_checks
from feynman_harness.checks.scenarios import Subject
from feynman_harness.checks.watch import Watch
from feynman_harness.errors import Inconclusive, NotSupported, StartError, UsageError, suggest
from feynman_harness.oracles.violation import (
    BLOCKS,
    BUILT_IN,
    FAULT_OUTCOME,
    OUTCOMES,
    RACE_ERROR,
    RACE_OUTCOME,
)
from feynman_harness.report.evidence import Evidence
from feynman_harness.report.masked import masked
from feynman_harness.report.verdict import matches_any
from feynman_harness.runner.catalogue import catalogue
from feynman_harness.runner.job import Job, Planned
from feynman_harness.runner.runner import Results, Watcher
from feynman_harness.scenario.operations import Derived
from feynman_harness.scenario.traffic import Traffic
from feynman_harness.target.lab import Lab
from feynman_harness.target.spec import Target
from feynman_harness.trial.service import LiveService
from feynman_harness.waiting import wait_for

NO_TIME = "It was not reached within the budget. Raise `budget_seconds`."


class _LateWork(Exception):
    """The service has turned out to do work that the checks so far did not wait for."""


def traffic_file(job: Job, target: Target) -> Path | None:
    given = job.arguments.get("traffic")
    return Path(str(given)) if given else target.folder / target.traffic if target.traffic else None


def are_asked_for(job: Job, target: Target) -> bool:
    """Whether the job has any sweep or race of the target's own."""
    selection = job.selection
    own = [*BUILT_IN, *OUTCOMES, RACE_ERROR, BLOCKS, *(rule.id for rule in target.rules)]
    return (
        bool(target.operations or traffic_file(job, target) or selection.operations)
        and selection.fixture in (None, "sweep", "race")
        and (selection.item or ITEM_PREFIX).startswith(ITEM_PREFIX)
        and any(matches_any(id, selection.clauses or ["*"]) for id in own)
    )


def passed_over(job: Job, target: Target) -> list[str]:
    """The clauses of a run that leaves out all of the target's own operations."""
    if are_asked_for(job, target) or not (target.operations or traffic_file(job, target)):
        return []
    return [*BUILT_IN, *OUTCOMES, RACE_ERROR]


class OperationRun:
    def __init__(self, lab: Lab, job: Job, results: Results, watcher: Watcher, teardown: ExitStack) -> None:
        self._lab, self._job, self._results, self._watcher, self._teardown = (
            lab,
            job,
            results,
            watcher,
            teardown,
        )
        self._clauses = catalogue(lab.target, lab.packs)
        self._began = time.monotonic()
        self._deadline = self._began + lab.target.budget_seconds
        self._watch = Watch(self._new_service())
        self._left_out: list[PlannedCheck] = []

    def run(self, workers: int, count: int) -> None:
        results, path = self._results, traffic_file(self._job, self._lab.target)
        traffic = Traffic(path) if path else None
        earlier_plan, earlier_items = list(results.plan or ()), list(results.items)
        while True:
            first = self._new_service()
            subjects, derived = find_subjects(first, self._watch, traffic)
            checks = self._chosen(
                plan_checks(self._lab.target, subjects, first.rows.keys(), self._deadline), subjects
            )
            jobs = [(check, repeat) for repeat in range(count) for check in checks]
            results.plan = [
                *earlier_plan,
                *(Planned(item=c.item, repeat=n, clauses=list(c.clauses)) for c, n in jobs),
            ]
            self._watcher.planned(len(results.plan))
            lanes = self._lanes(first, min(workers, len(jobs)))
            with suppress(_LateWork):
                spread(self._in_turn(jobs), lanes, self._look_for_late_work, LiveService.close)
                wait_for(self._look_for_late_work, "the watch to end", float("inf"))
                break
            results.items, self._left_out = list(earlier_items), []
            for service in (first, *lanes):
                service.close()
        if not self._job.selection.item:
            self._sum_up(subjects, traffic, derived)

    def _new_service(self) -> LiveService:
        return self._teardown.enter_context(closing(LiveService(self._lab, watches_state=True)))

    def _lanes(self, first: LiveService, workers: int) -> list[LiveService]:
        """A service that is slow to start is heavy, and more of them than cores would only queue."""
        if first.boot_seconds > SLOW_BOOT_SECONDS:
            workers = min(workers, os.cpu_count() or 1)
        free = [] if self._watch.is_following else [first]
        return [*free, *(self._new_service() for _ in range(workers - len(free)))]

    def _look_for_late_work(self) -> bool:
        is_over = self._watch.is_over()
        if is_over and self._watch.finds_late_work():
            raise _LateWork
        if is_over:
            self._watch.end_if_dear()
        return is_over

    def _chosen(self, checks: Sequence[PlannedCheck], subjects: Sequence[Subject]) -> list[PlannedCheck]:
        selection, names = self._job.selection, [subject.name for subject in subjects]
        target = self._lab.target
        in_rules = [name for rule in target.rules for name in rule.operations if not target.contracts]
        for name in (*selection.operations, *in_rules):
            if name not in names:
                raise UsageError(f"There is no operation '{name}'. {suggest(name, names)}")
        chosen = [
            check
            for check in checks
            if selection.fixture in (None, check.kind)
            and selection.item in (None, check.item)
            and any(matches_any(clause, selection.clauses or ["*"]) for clause in check.clauses)
            and any(subject.name in (selection.operations or names) for subject in check.subjects)
        ]
        self._results.passed_over += {id for check in checks if check not in chosen for id in check.clauses}
        return [check for check in chosen if selection.is_in_shard(check.item)]

    def _in_turn(self, jobs: Sequence[tuple[PlannedCheck, int]]) -> Iterator[Callable[[LiveService], None]]:
        """Pairs that the harness chose get half of the budget, and then what the other checks leave of it."""
        halfway, postponed = (self._began + self._deadline) / 2, []
        for check, repeat in jobs:
            if check.is_optional and time.monotonic() > halfway:
                postponed.append(partial(self._run_check, check, repeat))
            else:
                yield partial(self._run_check, check, repeat)
        yield from postponed

    def _run_check(self, check: PlannedCheck, repeat: int, service: LiveService) -> None:
        began, selection = time.monotonic(), self._job.selection
        evidence = Evidence(
            check.item,
            self._clauses,
            self._job.seed + repeat,
            repeat,
            selection.focus,
            selection.replayed_clause,
        )
        is_declared = all(subject.is_declared for subject in check.subjects)
        try:
            if began > self._deadline and check.is_optional and not selection.item:
                self._left_out.append(check)
            elif began > self._deadline and not (is_declared or selection.item):
                raise Inconclusive(NO_TIME)
            else:
                check.run(OperationCheck(check.name, check.clauses, evidence, service))
        except UsageError:
            raise
        except Exception as error:
            if isinstance(error, StartError) and not service.boots:
                raise
            self._record_trouble(check, evidence, error)
            if not isinstance(error, Inconclusive):
                service.close()
        for one in evidence.result.checks:
            one.seconds = round((time.monotonic() - began) / len(evidence.result.checks), 3)
        self._hand_in(evidence)

    def _record_trouble(self, check: PlannedCheck, evidence: Evidence, error: Exception) -> None:
        if isinstance(error, DoesNotWork) and error.reason == NO_WRITE and not check.subjects[0].is_declared:
            evidence.left_out(f"{check.subjects[0].name}: it wrote nothing when it was sent by itself.")
            return
        is_expected = isinstance(error, Inconclusive | NotSupported | StartError)
        reason = str(error) if is_expected else f"The check broke: {error!r}\n\n{traceback.format_exc()}"
        for clause in check.clauses:
            evidence.inconclusive(clause, f"{check.name}: {reason}")

    def _sum_up(self, subjects: Sequence[Subject], traffic: Traffic | None, derived: Derived | None) -> None:
        """What concerns no single check: the traffic that was left out, and rules that had nothing to judge."""
        evidence = Evidence(f"{ITEM_PREFIX}operations", self._clauses)
        if traffic is not None and derived and self._job.selection.is_in_shard(evidence.result.item):
            doubts = [*derived.doubts, *(f"Not replayed: {fault}" for fault in traffic.faults)]
            doubts += ["No request of the traffic wrote anything, so nothing was checked."] * (not subjects)
            for doubt in doubts:
                evidence.inconclusive(
                    RACE_OUTCOME if self._job.selection.fixture == "race" else FAULT_OUTCOME, doubt
                )
            for line in (*derived.left_out, *(str(skip) for skip in traffic.skips if not skip.is_fault)):
                evidence.left_out(line)
        if self._left_out:
            evidence.left_out(
                f"{len(self._left_out)} pairs were not raced, for want of time. Raise `budget_seconds`."
            )
        for rule in self._lab.target.rules:
            seen = [s.empty_tables[rule.id] for s in subjects if s.empty_tables and rule.id in s.empty_tables]
            if seen and (empty := set.intersection(*seen)):
                evidence.notice(
                    f"The rule {rule.id} reads {', '.join(sorted(empty))}, which no clean run gave a row."
                )
        self._results.items.append(masked(evidence.result, self._lab.secrets))

    def _hand_in(self, evidence: Evidence) -> None:
        result = masked(evidence.result, self._lab.secrets)
        self._results.items.append(result)
        self._watcher.finished(result)
