"""The trials of one operation with their judgement. A violation becomes a finding only once it has been repeated."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from feynman_harness import oracles
from feynman_harness.checks.learning import agree, write_alike
from feynman_harness.oracles import rules
from feynman_harness.oracles.violation import LIVENESS, Violation
from feynman_harness.trial.background import Background
from feynman_harness.trial.baseline import Baseline
from feynman_harness.trial.history import History
from feynman_harness.trial.plans import CheckUp, Clean, Injection, Plan, Restart, Schedule
from feynman_harness.trial.trials import Trials

TRIES = 3
MOSTLY_WAITING_SECONDS = 2
SLOW_BOOT_SECONDS = 4
"""A service that starts more slowly is replaced only when a clean run shows that it has taken harm."""

Record = tuple[History, ...]
"""A plan's history, and that of the check-up after it if there was one."""


@dataclass(frozen=True)
class Confirmed:
    violation: Violation
    history: History
    plans: tuple[Plan, ...]
    """What a new service must be put through to show it. None, if clean runs show it."""


class Examination:
    def __init__(
        self,
        trials: Trials,
        baseline: Baseline,
        excused: Collection[str] = (),
        background: Callable[[], Background] | None = None,
    ) -> None:
        """`background` gives the latest knowledge of a service that is still being watched."""
        self.trials, self.baseline, self.excused = trials, baseline, excused
        self.findings: list[Confirmed] = []
        self.unrepeatable: list[tuple[Plan, Violation]] = []
        self._background = background
        self._marks: set[tuple[str, str]] = set()
        self._sampled: object = None
        for run in baseline.runs_of(baseline.orders[0]):
            self._keep([run], ())
        self._in_clean_runs = set(self._marks)
        trials.is_settled = self.is_settled

    def violations(self, record: Sequence[History]) -> list[Violation]:
        found = (violation for history in record for violation in oracles.judge(history, self.baseline))
        return [violation for violation in found if violation.clause not in self.excused]

    def news(self, record: Sequence[History]) -> list[Violation]:
        """The violations that no finding accounts for."""
        return [violation for violation in self.violations(record) if not violation.marks <= self._marks]

    def is_settled(self, history: History, work_may_come: bool) -> bool:
        known = self._in_clean_runs if work_may_come else self._marks
        if any(found.may_heal and not found.marks <= known for found in self.violations([history])):
            return False
        # A queue may run a job again whose end it never heard of, and only that run would double its effects.
        pace = self.baseline.pace
        is_cut_short = pace.has_background_work and pace.commits - history.points.keys()
        was_accepted = history.attempts and all(tries and tries[-1].is_success for tries in history.attempts)
        return not (
            work_may_come and history.fired and is_cut_short and was_accepted and self.baseline.has_outcomes
        )

    def attempt(self, plan: Plan) -> Record:
        history = self.trials.run(plan)
        return self.confirm(history, self.trials.since_boot[:-1])

    def confirm(self, history: History, earlier: Sequence[Plan]) -> Record:
        """Returns the record that stands. `earlier` is what the same service had been put through before.

        Something new is tried again on a new service, with full patience: alone, and then after the earlier
        plans. It comes out as confirmed, as just slow, or as unrepeatable.
        """
        plan, own_ids = history.plan, self.trials.operation.own_ids
        suspects = self._news_beyond_noise([history])
        is_about_liveness = any(suspect.clause in LIVENESS for suspect in suspects)
        if not suspects or (own_ids and not is_about_liveness):  # nothing was undone, so what was seen stands
            return self._keep([history], (plan,))
        proof: Record = ()
        for _ in range(0 if plan == CheckUp() else 1 if is_about_liveness else TRIES):
            proof = self.repeat([plan], must_be_new=is_about_liveness)
            was_slow = 0 < history.gave_up_after < 2 * proof[0].recovered_after
            if proof[0].reached and (was_slow or not self._uncovered(suspects)):
                return proof
            if {found.clause for found in self.violations(proof)} >= {suspect.clause for suspect in suspects}:
                return proof
        is_explained = False
        if is_about_liveness:
            is_explained = self._find_the_culprits(
                [p for p in (*earlier, plan) if isinstance(p, Injection | Schedule)]
            )
        elif self.trials.undoes:
            is_explained = self._is_the_undos_doing(plan, suspects)
        if not is_explained:
            self.unrepeatable += [
                (plan, suspect)
                for suspect in self._uncovered(suspects)
                if not (suspect.may_heal and history.was_impatient)
            ]
        return proof or (replace(history, stall=None),)

    def repeat(self, plans: Sequence[Plan], *, must_be_new: bool = False) -> Record:
        """Put a sound service through these plans with full patience, and keep what that shows."""
        record = self._run_anew(plans, must_be_new=must_be_new, patient=True)
        self._news_beyond_noise(record)
        return self._keep(record, tuple(plans))

    def add_what_clean_runs_pass_through(self) -> None:
        """A rule that they break between two commits is broken even if no fault was found to blame."""
        for violation in rules.broken_in_passing(self.baseline):
            if violation.clause not in self.excused and not violation.marks <= self._marks:
                self._add(Confirmed(violation, self.baseline.runs[0], ()))

    def _run_anew(self, plans: Sequence[Plan], *, must_be_new: bool, patient: bool) -> Record:
        trials = self.trials
        is_dear = (
            trials.service.boot_seconds > SLOW_BOOT_SECONDS and trials.undoes and trials.service.is_sound
        )
        if must_be_new or not is_dear or self.violations([trials.run(CheckUp())]):
            trials.service.close()
        record: Record = ()
        for number, plan in enumerate(plans, 1):
            record = (trials.run(plan, patient=patient and number == len(plans)),)
        is_clear = any(not found.may_heal or found.clause in LIVENESS for found in self.news(record))
        if (
            trials.undoes
            and isinstance(plans[-1], Injection)
            and not (is_clear or record[0].stall or record[0].exits)
        ):
            record += (trials.run(CheckUp(), patient=patient),)
        return record

    def _find_the_culprits(self, plans: list[Plan]) -> bool:
        """Harm that adds up, as when each error leaks a connection, is shown by as few plans as will do."""

        def breaks(some: Sequence[Plan]) -> bool:
            record = self._run_anew(some, must_be_new=True, patient=False)
            return any(violation.clause in LIVENESS for violation in self.news(record))

        trials = self.trials
        if not plans or not trials.undoes:
            return False
        trials.service.close()
        for count, plan in enumerate(plans, 1):  # noqa: B007 - the count is the result
            record = [trials.run(plan)]
            record += [] if record[0].stall else [trials.run(CheckUp())]
            if any(violation.clause in LIVENESS for violation in self.news(record)):
                break
        else:
            return False
        needed = plans[:count]
        for fewer in [needed[-1:] * times for times in (1, 2, 3, 5) if times < count]:
            if breaks(fewer):
                needed = fewer
                break
        found = len(self.findings)
        self.repeat(needed, must_be_new=True)
        return len(self.findings) > found

    def _is_the_undos_doing(self, plan: Plan, suspects: Sequence[Violation]) -> bool:
        """It shows again only where the service has seen the same request before, and so remembers it."""
        again = {found.clause for found in self.news([self.trials.run(plan), self.trials.run(plan)][1:])}
        self.trials.undoes = not any(suspect.clause in again for suspect in suspects)
        return not self.trials.undoes

    def _news_beyond_noise(self, record: Sequence[History]) -> list[Violation]:
        """Two equal samples do not prove a constant, so a difference first leads to more clean runs."""
        trials, service = self.trials, self.trials.service
        # Where each clean run takes seconds, they are spent only on what noise is likely to explain.
        # It explains a wrong answer when the order that gives this answer has too few runs to show its ids.
        is_quick = trials.pace.seconds < MOSTLY_WAITING_SECONDS
        is_in_doubt = any(
            found.extra or found.harm == "status" or (found.missing and is_quick)
            for found in self.news(record)
        )
        if is_in_doubt and self._sampled != (service.boots, len(service.stack.processes)):
            baseline, runs = self.baseline, []
            if record[0].restarted and not any(run.plan == Restart() for run in baseline.runs):
                runs.append(trials.run(Restart()))
            for order in baseline.orders:
                for plan in (Clean(order, leaves_gaps=True), Clean(order)):
                    first, run = baseline.runs_of(order)[0], trials.run(plan)
                    if agree(first, run) or (plan.leaves_gaps and write_alike(first, run)):
                        runs.append(run)
                        break
            if self._background:
                trials.pace = replace(trials.pace, background=self._background())
            self.baseline = replace(baseline, runs=(*baseline.runs, *runs), pace=trials.pace)
            self._sampled = service.boots, len(service.stack.processes)
        return self.news(record)

    def _uncovered(self, violations: Sequence[Violation]) -> list[Violation]:
        return [violation for violation in violations if not violation.marks <= self._marks]

    def _keep(self, record: Sequence[History], plans: tuple[Plan, ...]) -> Record:
        for history in record:
            for violation in self.news([history]):
                self._add(Confirmed(violation, history, plans))
        return tuple(record)

    def _add(self, finding: Confirmed) -> None:
        self.findings.append(finding)
        self._marks |= finding.violation.marks
        self.trials.has_findings = True
