"""Trials of one operation on one service, each from the same starting state."""

import copy
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from feynman_harness.channels.postgres.sql import names
from feynman_harness.target.spec import Rule
from feynman_harness.trial import clean, faults, races
from feynman_harness.trial.background import table_words
from feynman_harness.trial.history import History, Stall
from feynman_harness.trial.operation import Operation, Unprepared, Work
from feynman_harness.trial.pace import Pace
from feynman_harness.trial.plans import CheckUp, Clean, Injection, Pause, Plan, Restart, Schedule, SharedKill
from feynman_harness.trial.service import LiveService, Position
from feynman_harness.trial.trial import GRACE_SECONDS, IsSettled, Trial

FIRST_GRACE_SECONDS = 0.3


class Trials:
    """Keeps trials apart in the cheapest way that is right.

    An operation with ids of its own needs nothing. For any other, the changes are undone under the running
    service. If the service remembers what it has seen, or the undo fails, each trial gets a new service.
    """

    def __init__(self, service: LiveService, operation: Operation, rules: Sequence[Rule], pace: Pace) -> None:
        self.service, self.operation, self.rules, self.pace = service, operation, rules, pace
        self.undoes = True
        """Whether undoing the changes is as good as a new service."""
        self.is_settled: IsSettled = lambda *_: True
        self.since_boot: list[Plan] = []
        """The plans that this operation has put the running service through."""
        self.has_findings = False
        self._slowest = self._slowest_recovery = 0.0
        self._usual: Counter[str] = Counter()
        self._own_words: set[str] = set()
        self._prepared: tuple[int, Position, Sequence[Work]] | None = None
        self._boot = service.boots

    @property
    def first_patience(self) -> float:
        """Enough for nearly any recovery. What outlasts it is tried again with full patience, never reported."""
        patience = self.service.lab.target.patience_seconds
        share = 3 if self.operation.own_ids and not self.has_findings else 20
        slowest_loop = max(self.pace.loops.values(), default=0)
        return min(
            patience, max(patience / share, 2 * self._slowest, 2 * self.pace.seconds, 2.5 * slowest_loop, 1)
        )

    def on_another_service(self) -> "Trials":
        other = copy.copy(self)
        other.service = LiveService(self.service.lab, watches_state=True)
        other.since_boot, other._prepared, other._boot = [], None, 0
        return other

    def run(self, plan: Plan, *, patient: bool = False) -> History:
        is_cold = not (self.service.is_sound and self.since_boot)
        if isinstance(plan, Schedule) and is_cold and self.undoes:
            self.run(
                Clean((0,) if plan.workers else (0, 1)), patient=True
            )  # a first request is like no other
        try:
            with self.start(plan, patient=patient) as trial:
                self._carry_out(trial, plan)
                history = trial.history()
        except (Unprepared, AssertionError) as error:
            if isinstance(plan, Clean) or len(self.since_boot) < 2:
                raise
            return History(plan, stall=Stall("preparation", detail=str(error)), reached=False)
        self._slowest = max(self._slowest, history.longest_wait)
        self._slowest_recovery = max(self._slowest_recovery, history.recovered_after)
        if isinstance(plan, Clean):
            self.learn_from(history)
        return history

    @contextmanager
    def start(self, plan: Plan, *, patient: bool = True) -> Iterator[Trial]:
        """A trial whose service is in the starting state, and which has sent nothing yet."""
        service = self.service
        # A process that has exited since the last trial means a new service, unless this one is to report it.
        works = (
            None if isinstance(plan, CheckUp) and self.since_boot and not service.is_sound else self._reset()
        )
        if isinstance(plan, Schedule) and plan.workers:
            service.start_twin(plan.workers.command)
        elif isinstance(plan, Clean) and plan.leaves_gaps:
            service.dismiss_twin()  # two workers could race by chance, and their harm be learnt as noise
        if service.boots != self._boot:
            self._boot, self.since_boot = service.boots, []
        self.since_boot.append(plan)
        service.is_used = True
        service.faults += isinstance(plan, Injection)
        trial = self._new_trial(plan)
        trial.is_settled = self.is_settled
        if not patient:
            trial.patience = self.first_patience
            trial.recovery = min(trial.patience, max(trial.full_patience / 20, 2 * self._slowest_recovery, 1))
            trial.grace = GRACE_SECONDS if self.operation.own_ids else FIRST_GRACE_SECONDS
        try:
            if works is None:
                trial.wait(lambda: True)  # starts a process that has exited
                works = self._reset()
            trial.begin(works or self.operation.works(service.stack))
            yield trial
        finally:
            trial.end()

    def _carry_out(self, trial: Trial, plan: Plan) -> None:
        match plan:
            case Clean():
                clean.run_clean(trial, plan)
            case Restart():
                clean.run_restart(trial)
            case CheckUp():
                clean.check_up(trial)
            case Injection():
                faults.inject(trial, plan)
            case SharedKill():
                faults.share_a_kill(trial, plan)
            case Pause():
                faults.pause(trial, plan)
            case Schedule():
                races.follow(trial, plan, self._usual)

    def _new_trial(self, plan: Plan) -> Trial:
        return Trial(plan, self.service, self.operation, self.rules, self.pace)

    def _reset(self) -> Sequence[Work]:
        """Returns the prepared work, unless each trial prepares its own."""
        service = self.service
        if self.operation.own_ids:
            if not service.is_sound:
                service.boot()
            return ()
        keep = self._services_own_tables()
        if self._prepared and self._prepared[0] == service.boots:
            if self.undoes and service.undo(self._prepared[1], keep):
                return self._prepared[2]
        elif service.is_sound and (
            not service.is_used or (self.undoes and service.undo(service.start, keep))
        ):
            try:
                return self._prepare()
            except Unprepared:  # as when it remembers a user whom the undo has deleted
                pass
        service.boot()
        return self._prepare()

    def _prepare(self) -> Sequence[Work]:
        service = self.service
        service.is_used = True
        trial = self._new_trial(Clean())
        trial.begin(())
        works = self.operation.works(service.stack)
        if any(step.wrote and not trial.is_background(step.sql) for step in list(service.log.steps)):
            pause = max(self.pace.background.delay, FIRST_GRACE_SECONDS * service.idle.may_act_later())
            trial.wait(lambda: trial.is_quiet(pause), trial.patience + pause)
        self._prepared = service.boots, service.position(), works
        return works

    def learn_from(self, history: History) -> None:
        """Note which statements and tables are the operation's own, as a clean run shows them."""
        self._usual |= Counter(step.sql for step in history.steps)
        self._own_words |= table_words(c.table for c in history.changes if c.operation == "insert")
        self._own_words.update(word for point in history.points for word in names(point.sql))

    def _services_own_tables(self) -> set[str]:
        """Where processes register and beat their hearts. To undo that would make them look dead."""
        tables = self.service.registers_in | {c.table for c in self.pace.background.changes if c.before}
        return {table for table in tables if self._own_words and not table_words([table]) & self._own_words}
