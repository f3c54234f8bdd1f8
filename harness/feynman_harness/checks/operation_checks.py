"""The sweeps and races of declared operations and of those from traffic."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from feynman_harness.checks import rivals
from feynman_harness.checks.examination import Examination
from feynman_harness.checks.learning import DoesNotWork, first_run, learn
from feynman_harness.checks.race import RaceSearch, muster_workers
from feynman_harness.checks.scenarios import Subject, operation_of, trials_of
from feynman_harness.checks.searches import run_race, run_sweep
from feynman_harness.oracles import outcomes, rules
from feynman_harness.oracles.effects import Effects
from feynman_harness.oracles.violation import BLOCKS
from feynman_harness.report.evidence import Evidence
from feynman_harness.scenario.case import Case
from feynman_harness.target import spec
from feynman_harness.trial.baseline import Baseline
from feynman_harness.trial.history import History
from feynman_harness.trial.operation import Unprepared
from feynman_harness.trial.pace import Pace
from feynman_harness.trial.plans import Clean, Schedule
from feynman_harness.trial.races import NoWorker
from feynman_harness.trial.service import LiveService
from feynman_harness.trial.trials import Trials


@dataclass
class OperationCheck:
    """One check on one service. A method that finds nothing to do records nothing."""

    name: str
    clauses: Sequence[str]
    evidence: Evidence
    service: LiveService

    def sweep(self, subject: Subject, kills_until: float) -> None:
        examination = self._alone(subject)
        baseline, evidence = examination.baseline, self.evidence
        sweep = run_sweep(examination, evidence, self.clauses, kills_until=kills_until)
        if outcomes.repeat_differs(examination.baseline, baseline.runs_of(outcomes.TWICE)[0]) and _repeats(
            baseline
        ):
            evidence.notice(f"{self.name}: a retry after a lost answer applies the request again.")
        if sweep.over_budget and (len(baseline.pace.commits) > 1 or baseline.pace.has_background_work):
            self._doubt(f"{len(sweep.over_budget)} kills were not tried. Raise `budget_seconds`")
        elif sweep.over_budget:
            evidence.left_out(
                "Kills in operations with one commit, for want of time. Raise `budget_seconds`."
            )
        self._say_what_was_not_judged(examination, [subject])

    def race_with_itself(self, subject: Subject, preemptions: int) -> None:
        subject.baseline(self.service)
        scenario = subject.scenario
        self._race([subject], scenario.given, [scenario.request] * 2, [scenario.until], preemptions)

    def race_with_twin(self, subject: Subject) -> None:
        if found := rivals.find_twin(subject, self.service):
            scenario, sides = subject.scenario, ("A", f"B, with another {found[0]}")
            self._race_unasked(
                [subject], scenario.given, [scenario.request, found[1]], [scenario.until], sides
            )

    def race_pair(self, one: Subject, other: Subject, declared: spec.Race | None) -> None:
        for subject in () if declared else (one, other):
            subject.baseline(self.service)
        a, b = rivals.nearest_instances(one.scenario, other.scenario) or (one.scenario, other.scenario)
        race = [one, other], rivals.merged_given(a, b), [a.request, b.request], [a.until, b.until]
        if declared:
            self._race(*race, declared.preemptions, (one.name, other.name))
        else:
            self._race_unasked(*race, (one.name, other.name))

    def race_workers(self, subject: Subject, declared: spec.Race | None) -> None:
        if not (declared or subject.baseline(self.service).pace.has_background_work):
            return
        examination = self._alone(subject)
        try:
            blocking = BLOCKS if declared and not declared.may_block else None
            workers = muster_workers(examination.trials, blocking=blocking)
        except NoWorker as reason:
            if declared:
                raise
            self.evidence.left_out(f"The race of two {self.name}. {str(reason).splitlines()[0]}")
            return
        preemptions = declared.preemptions if declared else 1
        search = RaceSearch(examination, Schedule(0, workers=workers), preemptions, is_symmetric=True)
        run_race(search, self.evidence, self.clauses, ("worker A", "worker B"))

    def race_with_its_worker(self, subject: Subject) -> None:
        if subject.baseline(self.service).pace.has_background_work:
            search = RaceSearch(self._alone(subject), Schedule(0))
            run_race(search, self.evidence, self.clauses, ("request", "worker"), pauses=True)

    def _alone(self, subject: Subject) -> Examination:
        trials = subject.trials(self.service, self.name)
        baseline = replace(subject.baseline(self.service), pace=trials.pace)
        return Examination(trials, baseline, background=subject.watch.background)

    def _race(
        self,
        subjects: Sequence[Subject],
        given: Sequence[Case],
        requests: Sequence[Case],
        untils: Sequence[str | None],
        preemptions: int,
        sides: tuple[str, str] = ("A", "B"),
    ) -> None:
        trials = self._trials(subjects, given, requests, untils)
        first = first_run(trials, Clean((0, 1)))
        self._search(trials, subjects, first, (), requests[0] is requests[1], sides, preemptions)

    def _race_unasked(
        self,
        subjects: Sequence[Subject],
        given: Sequence[Case],
        requests: Sequence[Case],
        untils: Sequence[str | None],
        sides: tuple[str, str],
    ) -> None:
        """Nobody wrote the rules or the `until` with this pair in mind, so what its serial orders break is let go."""
        try:
            trials = self._trials(subjects, given, requests, untils)
            alone = [trials.run(Clean((side,))) for side in (0, 1)]
            keys = self.service.rows.keys()
            if len(subjects) > 1 and not rivals.touch_the_same_rows(alone[0], alone[1], keys):
                return
            first = trials.run(Clean((0, 1)))
            if any(run.stall for run in (*alone, first)):
                trials = self._trials(subjects, given, requests, ())
                alone = [trials.run(Clean((side,))) for side in (0, 1)]
            first = first_run(trials, Clean((0, 1)))
        except (DoesNotWork, Unprepared):
            self.evidence.left_out(f"{self.name}: the two requests do not work from one starting state.")
            return
        self._search(trials, subjects, first, alone, False, sides, 1, was_asked=False)

    def _trials(
        self,
        subjects: Sequence[Subject],
        given: Sequence[Case],
        requests: Sequence[Case],
        untils: Sequence[str | None],
    ) -> Trials:
        paces = [subject.known_pace(self.service) for subject in subjects]
        pace = Pace(
            loops={sql: period for each in paces for sql, period in each.loops.items()},
            pause=max(each.pause for each in paces),
            seconds=max(each.seconds for each in paces),
            has_background_work=any(each.has_background_work for each in paces),
            repeat_error=paces[0].repeat_error if requests[0] is requests[1] else None,
        )
        return trials_of(self.service, operation_of(self.name, given, requests, untils), subjects, pace)

    def _search(
        self,
        trials: Trials,
        subjects: Sequence[Subject],
        first: History,
        alone: Sequence[History],
        is_symmetric: bool,
        sides: tuple[str, str],
        preemptions: int,
        *,
        was_asked: bool = True,
    ) -> None:
        orders = [(0,)] if is_symmetric else [(1, 0), *[(0,), (1,)] * (not alone)]
        baseline = learn(trials, first, orders)
        baseline = replace(baseline, runs=(*baseline.runs, *alone), is_symmetric=is_symmetric)
        excused: set[str] = set()
        if not was_asked:
            excused = {found.clause for run in baseline.runs for found in rules.judge(run, baseline)}
            excused |= {found.clause for found in rules.broken_in_passing(baseline)}
        examination = Examination(trials, baseline, excused, subjects[0].watch.background)
        search = RaceSearch(examination, Schedule(0), preemptions, is_symmetric or len(subjects) == 1)
        # Who has turned an operation's own race off knows that it waits inside the process.
        search.may_stall = not was_asked and not all(subject.scenario.races_itself for subject in subjects)
        run_race(search, self.evidence, self.clauses, sides)
        self._say_what_was_not_judged(examination, subjects)

    def _say_what_was_not_judged(self, examination: Examination, subjects: Sequence[Subject]) -> None:
        baseline = examination.baseline
        for place in sorted(set(Effects(baseline).left_out(baseline.runs[0]))):
            self.evidence.left_out(f"Not compared: {place}.")
        if places := ", ".join(outcomes.disagreements(baseline)):
            disagree = f"Clean runs write different numbers of rows in {places}"
            if baseline.pace.has_background_work:
                self._doubt(
                    f"{disagree}. Give the operation an `until`, or name the table under `bookkeeping`"
                )
            else:
                self.evidence.left_out(f"{self.name}: {disagree}, so that number is not compared.")
        for doubt in (doubt for subject in subjects for doubt in subject.doubts):
            self._doubt(doubt)

    def _doubt(self, reason: str) -> None:
        for clause in self.clauses:
            self.evidence.inconclusive(clause, f"{self.name}: {reason}.", name=f"{self.name} (in part)")


def _repeats(baseline: Baseline) -> bool:
    return baseline.runs_of(outcomes.TWICE)[0].attempts[-1][-1].is_success
