"""Declared operations and those from traffic, made ready for trials."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import psycopg

from feynman_harness.checks.learning import DoesNotWork, first_run, learn
from feynman_harness.checks.survey import Footprint
from feynman_harness.checks.watch import SHORT_WATCH_SECONDS, Watch
from feynman_harness.errors import Inconclusive, UsageError
from feynman_harness.oracles import outcomes
from feynman_harness.oracles.liveness import heard
from feynman_harness.scenario.case import Case
from feynman_harness.scenario.client import Client
from feynman_harness.scenario.scenario import Scenario
from feynman_harness.target.stack import Stack
from feynman_harness.trial.baseline import Baseline
from feynman_harness.trial.caller import Caller
from feynman_harness.trial.history import History
from feynman_harness.trial.operation import Operation, Unprepared, Work
from feynman_harness.trial.pace import Pace
from feynman_harness.trial.plans import Clean
from feynman_harness.trial.rule_watch import RuleWatch
from feynman_harness.trial.service import LiveService
from feynman_harness.trial.trials import Trials
from feynman_harness.waiting import happens


def operation_of(
    name: str, given: Sequence[Case], requests: Sequence[Case], untils: Sequence[str | None]
) -> Operation:
    """Of two requests either may refuse or undo the other, so one `until` is enough, and none if one has none."""

    def prepare(stack: Stack) -> Work | tuple[Work, Work]:
        client = Client(stack)
        for case in given:
            _give(stack, client, case)
        sends = [partial(lambda case: client.fork().send(case), case) for case in requests]
        done = partial(holds, stack, name, untils) if untils and all(untils) else None
        return Work(sends[0], done) if len(sends) == 1 else (Work(sends[0], done), Work(sends[1]))

    return Operation(name, prepare, own_ids=False)


def holds(stack: Stack, name: str, untils: Sequence[str | None]) -> bool:
    try:
        return any(stack.db.exists(until) for until in untils if until)
    except (psycopg.ProgrammingError, psycopg.DataError) as error:
        raise UsageError(f"The `until` query of operation {name} cannot run: {error}") from error


@dataclass
class Subject:
    """An operation, with what its clean runs teach. They are made once, by whichever check comes first."""

    scenario: Scenario
    footprint: Footprint
    watch: Watch
    is_declared: bool
    remembers: bool = False
    """The service keeps something of it in memory, so that only a new one is in the starting state."""
    doubts: list[str] = field(default_factory=list)
    """Why even its passes would prove little."""
    empty_tables: dict[str, set[str]] | None = None
    """For each rule, those that it reads and that a clean run leaves empty."""
    _baseline: Baseline | Inconclusive | None = None
    _undoes: bool = True
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def name(self) -> str:
        return self.scenario.name

    def baseline(self, service: LiveService) -> Baseline:
        with self._lock:
            if self._baseline is None:
                try:
                    self._baseline = self._learn(service)
                except Inconclusive as error:
                    self._baseline = error
        if isinstance(self._baseline, Inconclusive):
            raise self._baseline
        return self._baseline

    def known_pace(self, service: LiveService) -> Pace:
        """None is known of an operation that does not work by itself, as one side of a declared race need not."""
        try:
            return self.baseline(service).pace
        except Inconclusive:
            return Pace()

    def trials(self, service: LiveService, name: str | None = None) -> Trials:
        """Of the request by itself."""
        pace, scenario = self.baseline(service).pace, self.scenario
        operation = operation_of(name or self.name, scenario.given, [scenario.request], [scenario.until])
        return trials_of(service, operation, [self], pace)

    def _learn(self, service: LiveService) -> Baseline:
        trials, first = self._find_a_start(service)
        rules = RuleWatch(service.stack.db, ())
        self.empty_tables = {rule.id: rules.empty_tables(rule) for rule in trials.rules}
        self._note_unseen_writes(service, first)
        baseline = learn(trials, first, [outcomes.TWICE])
        self._undoes = trials.undoes
        self.remembers |= not trials.undoes
        repeated = baseline.runs_of(outcomes.TWICE)[0].statuses[-1] or 0
        return replace(
            baseline, pace=replace(baseline.pace, repeat_error=repeated if repeated >= 500 else None)
        )

    def _find_a_start(self, service: LiveService) -> tuple[Trials, History]:
        """The first clean run must write what the request wrote on a service that had never seen it.

        If it does not, it may need more of the traffic before it, or the service may remember it.
        """
        scenario, background = self.scenario, self.watch.background()
        givens = list(dict.fromkeys([len(scenario.given), len(scenario.earlier or scenario.given)]))
        starts = [(size, is_new) for is_new in (False, True) for size in givens]
        plan = Clean(watch_seconds=max(SHORT_WATCH_SECONDS, background.delay))
        for number, (size, is_new) in enumerate(starts, 1):
            is_new |= not service.is_used
            if is_new and service.is_used:
                service.close()
            given = scenario.given if size == len(scenario.given) else scenario.earlier
            operation = operation_of(self.name, given, [scenario.request], [scenario.until])
            trials = Trials(service, operation, service.lab.target.rules_for(self.name), Pace(background))
            is_last = number == len(starts) or (is_new and len(givens) == 1)
            try:
                self._refuse_an_until_that_says_nothing(trials)
                first = first_run(trials, plan)
            except (DoesNotWork, Unprepared):
                if is_last:
                    raise
                continue
            if is_last or set(self.footprint.writes) <= {point.sql for point in first.points}:
                self.scenario, self.remembers = replace(scenario, given=given), number > len(givens)
                return trials, first
        raise AssertionError("unreachable")

    def _refuse_an_until_that_says_nothing(self, trials: Trials) -> None:
        if self.scenario.until:
            with trials.start(Clean()) as trial:
                if holds(trial.stack, self.name, [self.scenario.until]):
                    raise Inconclusive(
                        f"The `until` of {self.name} is true before the request is sent, so it cannot tell when the "
                        "work is done. Make it ask for this request's own result, or remove it."
                    )

    def _note_unseen_writes(self, service: LiveService, run: History) -> None:
        seen = service.stack.wire.backends | {0}
        if around := sorted({change.table for change in run.changes if change.backend not in seen}):
            self.doubts.append(
                f"Rows of {', '.join(around)} were written by a connection that does not pass through the harness, "
                "so no fault reaches them. Have every connection use {database_url}"
            )
        if unwatched := sorted(service.rows.out_of_reach):
            self.doubts.append(
                f"The harness cannot watch {', '.join(unwatched)}, so writes there are not judged"
            )


def trials_of(service: LiveService, operation: Operation, subjects: Sequence[Subject], pace: Pace) -> Trials:
    if service.is_used and any(subject.remembers for subject in subjects):
        service.close()
    rules = service.lab.target.rules_for(*(subject.name for subject in subjects))
    trials = Trials(service, operation, rules, replace(pace, background=subjects[0].watch.background()))
    trials.undoes = all(subject._undoes for subject in subjects)
    for subject in subjects:
        if isinstance(subject._baseline, Baseline):
            trials.learn_from(subject._baseline.runs[0])
    return trials


def _give(stack: Stack, client: Client, case: Case) -> None:
    """With retries, since a fault may have left a dead connection in the service's pool."""
    caller = Caller(Work(partial(client.send, case)))
    try:
        happens(caller.has_settled, stack.target.patience_seconds)
    finally:
        caller.stop()
    if not caller.accepted and (case.is_declared or not caller.answered):
        problem = stack.secrets.mask(heard(caller.attempts))[:300]
        raise Unprepared(f"`given` {case.method} {case.path}: {problem}")
