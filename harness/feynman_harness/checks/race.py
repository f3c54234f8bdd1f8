"""The race search: every schedule of two requests, or two workers, up to a number of preemptions."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from feynman_harness.checks.examination import TRIES, Examination
from feynman_harness.checks.learning import write_alike
from feynman_harness.errors import Inconclusive
from feynman_harness.oracles.violation import RACE_OUTCOME
from feynman_harness.trial import races
from feynman_harness.trial.history import History
from feynman_harness.trial.plans import Clean, Pause, Schedule, Switch, Workers
from feynman_harness.trial.trials import Trials

MOST_SCHEDULES = 2000
MOST_DOUBTS = 2
STALLED = (
    "One side made no progress while the other was stopped, and the server says that no lock held it. It waits "
    "inside the process (a mutex, one thread, one connection), where no order can be forced (see docs/faults.md)"
)
GONE = "The service no longer runs the SQL of this schedule. Search again with `feynman race`."


@dataclass
class RaceSearch:
    examination: Examination
    start: Schedule
    """The schedule with no switch. Its options hold for all."""
    preemptions: int = 1
    is_symmetric: bool = False
    may_stall: bool = False
    """A side that waits inside the process is no cause for doubt."""
    doubts: list[str] = field(default_factory=list)
    schedules: int = 0

    def run(self) -> None:
        """Breadth first, so that a finding has the fewest preemptions that can show it."""
        queue: deque[tuple[int, tuple[Switch, ...]]] = deque(
            (side, ()) for side in range(2 - self.is_symmetric)
        )
        while queue and len(self.doubts) < MOST_DOUBTS:
            if self.schedules == MOST_SCHEDULES:
                self.doubts.append(f"There are more than {MOST_SCHEDULES} schedules. Lower `preemptions`")
                return
            first, switches = queue.popleft()
            history = self._judge(first, switches)
            went = history.interleaving
            if not (switches or went.choices or went.stalled or history.stall or first):
                self.doubts.append(
                    "The side that went first ran no SQL of its own, so there was nothing to order"
                )
            if went.stalled and self.may_stall:
                return
            if history.reached and len(switches) < self.preemptions:
                queue += [(first, (*switches, choice)) for choice in went.choices]

    def run_pauses(self, ids: Sequence[str] | None = None) -> None:
        """Race the request with its own worker: stop it after each step that the worker could see."""
        examination = self.examination
        for pause in _pauses(examination.baseline.runs[0], answered_only=not ids):
            if (not ids or pause.id in ids) and pause.point in examination.baseline.points:
                self.schedules += 1
                record = examination.repeat([pause]) if ids else examination.attempt(pause)
                if not record[0].reached:
                    self.doubts.append(f"The request never came to {pause.point.label}")
        if ids and not self.schedules:
            raise Inconclusive(GONE)

    def replay(self, first: int, ids: Sequence[str]) -> None:
        self.schedules += 1
        for side in range(2 - self.is_symmetric) if self._holds_workers else ():
            self._allow_late_workers(self.examination.trials.run(replace(self.start, first=side)))
        for _ in range(TRIES):
            plan = replace(self.start, first=first, switches=tuple(map(Switch, ids)))
            history = self.examination.repeat([plan])[0]
            if history.reached and not self._must_let_loops_run(history):
                return self._note_stall(history)
        raise Inconclusive(GONE)

    def _judge(self, first: int, switches: tuple[Switch, ...]) -> History:
        examination, trials = self.examination, self.examination.trials
        self.schedules += 1
        stalls = 0
        for _ in range(TRIES + 1):
            history = trials.run(replace(self.start, first=first, switches=switches))
            if self._must_let_loops_run(history):
                continue
            stalls += history.interleaving.stalled  # one alone may be a slow first use of something
            if stalls > 1 or (history.reached and not history.interleaving.stalled):
                break
        if not switches and self._holds_workers:
            self._allow_late_workers(history)
        history = examination.confirm(history, trials.since_boot[:-1])[0]
        self._note_stall(history)
        if not (history.reached or history.interleaving.stalled or history.stall):
            earlier = trials.run(replace(self.start, first=first, switches=switches[:-1]), patient=True)
            if switches[-1] in earlier.interleaving.choices:
                self.doubts.append(f"A schedule could not be forced: it never came to {switches[-1].sql}")
        return history

    @property
    def _holds_workers(self) -> bool:
        baseline = self.examination.baseline
        return baseline.has_outcomes and baseline.pace.has_background_work and not self.start.workers

    def _allow_late_workers(self, history: History) -> None:
        """One request after the other is a serial order too if no worker comes between them.

        Its outcome may be another, as when two jobs with one id become one. It counts if it repeats.
        """
        examination = self.examination
        if any(violation.clause == RACE_OUTCOME for violation in examination.violations([history])):
            again = examination.trials.run(history.plan, patient=True)
            if write_alike(history, again) and not again.interleaving.stalled:
                examination.baseline = replace(
                    examination.baseline, runs=(*examination.baseline.runs, again, history)
                )

    def _must_let_loops_run(self, history: History) -> bool:
        """A side that stalls while the loops are held may need one of them, or a connection that one has."""
        went = history.interleaving
        if not (went.stalled and (went.held_background or not went.switches) and self.start.holds_background):
            return False
        self.start = replace(self.start, holds_background=False)
        return True

    def _note_stall(self, history: History) -> None:
        if history.interleaving.stalled and not self.may_stall:
            trace = history.interleaving.trace
            self.doubts.append(f"{STALLED}. It stalled after: {trace[-1].sql if trace else 'the start'}")


def _pauses(run: History, *, answered_only: bool) -> Iterator[Pause]:
    """To stop a Redis command also stops a worker that shares its connection, so the next commit gets a stop too."""
    has_enqueued = False
    for point, step in run.points.items():
        if point.is_commit and (step.finished_at < run.attempts[0][-1].answered_at or not answered_only):
            if has_enqueued and step.channel == "postgres":
                yield Pause(point, precedes_step=True)
            yield Pause(point)
            has_enqueued |= step.channel == "redis"


def muster_workers(trials: Trials, *, until_claimed: bool = False, blocking: str | None = None) -> Workers:
    """Find the statement with which a worker takes the operation's work, and start a second such worker."""
    with trials.start(Clean()) as trial:
        workers = replace(races.find_worker(trial), until_claimed=until_claimed, blocking=blocking)
    with trials.start(Schedule(0, workers=workers)) as trial:
        return races.count_loops(trial, workers)
