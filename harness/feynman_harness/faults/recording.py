"""Clean runs, which show an operation's steps, the service's habits, and whether its data may be reset."""

import time
from collections import Counter
from dataclasses import dataclass, field

from feynman_harness.channels.postgres.sql import may_write
from feynman_harness.channels.step import Step
from feynman_harness.errors import Inconclusive
from feynman_harness.faults.judge import LIVENESS, SURVIVES, Breach
from feynman_harness.faults.operation import Unprepared
from feynman_harness.faults.points import Namer, Point
from feynman_harness.faults.runs import Run, Runs

IDLE_SECONDS = 1.1
"""Long enough to see a loop that polls each second."""
MOST_LATE_PERIODS = 5


@dataclass
class Recording:
    points: list[Point]
    steps: list[Step]
    statuses: list[int | None]
    breaches: dict[str, Breach]
    trouble: str = ""
    """Why the run is no use."""
    incidental: list[Point] = field(default_factory=list)
    """Steps that most clean runs do not have."""

    def agrees_with(self, other: "Recording") -> bool:
        same_outcome = (self.statuses, self.breaches.keys()) == (other.statuses, other.breaches.keys())
        return same_outcome and not other.trouble and set(self.points) == set(other.points)


def record(runs: Runs) -> Recording:
    """If a second run on the same service differs from the first, a third decides."""
    runs.make_fresh()
    if runs.operation.own_ids:
        _learn_habits(runs)
        first = _usable(clean_run(runs, runs.patience))
    else:
        first = _usable(_run_between_idle_periods(runs))
    runs.failed |= first.breaches.keys()
    before_any_reset = dict(runs.witnessed)
    try:
        second = clean_run(runs, runs.first_patience)
    except Unprepared as error:  # as when the service remembers a user whom the reset has deleted
        second = Recording([], [], [], {}, str(error))
    if first.agrees_with(second):
        return first
    if not runs.operation.own_ids or second.trouble:
        runs.reboot()
    third = _usable(clean_run(runs, runs.patience))
    if not runs.operation.own_ids:
        runs.resets = third.agrees_with(second)
        if not runs.resets:  # what the second run broke was the reset's doing
            runs.witnessed = before_any_reset
            second = _usable(clean_run(runs, runs.patience))
    first.breaches = third.breaches | first.breaches
    runs.failed |= first.breaches.keys()
    return _majority([first, second, third])


def clean_run(runs: Runs, patience: float) -> Recording:
    with runs.start(patience) as run:
        return _conclude(run, _perform(run))


def _learn_habits(runs: Runs) -> None:
    """No work is under way on a service whose operations say when they are done, so one look serves all."""
    bench = runs.bench
    bench.idle = bench.idle or [bench.watch_idle(IDLE_SECONDS / 2) for _ in range(2)]
    runs.habits.learn(bench.idle)
    runs.habits.idle_sql |= {step.sql for period in bench.idle for step in period if may_write(step.sql)}


def _run_between_idle_periods(runs: Runs) -> Recording:
    before = runs.bench.watch_idle(IDLE_SECONDS)
    runs.habits.learn([before, before])  # a first guess, or a heartbeat would pass for work that never ends
    runs.habits.loops = set()
    with runs.start(runs.patience) as run:
        finished = _perform(run)
        for _ in range(MOST_LATE_PERIODS * finished):
            last_write = run.last_write() or time.monotonic()
            after = runs.bench.watch_idle(IDLE_SECONDS)
            if run.last_write() <= last_write:
                runs.habits.learn([before, after])
                break
            runs.habits.pause = max(runs.habits.pause, 1.5 * (run.last_write() - last_write))
        return _conclude(run, finished)


def _perform(run: Run) -> bool:
    for work in run.works:
        if not run.wait(run.send(work).has_settled):
            return False
    return (
        all(client.answered for client in run.clients)
        and run.clients[0].accepted
        and run.wait(run.is_finished)
    )


def _conclude(run: Run, finished: bool) -> Recording:
    if finished:
        run.settle()
    breaches, steps, client = run.judge.breaches, list(run.tap.log), run.clients[0]
    points = Namer(run.runs.is_background).count_all(steps)
    recording = Recording(points, steps, [client.status for client in run.clients], breaches)
    if SURVIVES in breaches:
        recording.trouble = breaches[SURVIVES].detail
    elif refused := [c for c in run.clients if not (c.accepted if c is client else c.answered)]:
        recording.trouble = f"{refused[0].last_heard}. Check the request, and what it needs first"
    elif not points:
        recording.trouble = "no write passed through the proxy. The service must connect to {database_url}"
    elif not finished or breaches.keys() & LIVENESS:
        recording.trouble = f"its work was not done within {run.patience:g} s. Check `until`"
    return recording


def _usable(recording: Recording) -> Recording:
    if recording.trouble:
        raise Inconclusive(f"The operation does not work even with no fault: {recording.trouble}.")
    return recording


def _majority(recordings: list[Recording]) -> Recording:
    votes = Counter(point for recording in recordings for point in recording.points)
    known_sql = Counter(sql for recording in recordings for sql in {point.sql for point in recording.points})
    unique = [[point.sql for point in each.points if known_sql[point.sql] == 1] for each in recordings]
    if all(unique):
        raise Inconclusive(
            f"Each clean run writes with SQL that no other has, so its steps cannot be named: {unique[0][0]}"
        )
    result = recordings[0]
    result.points = [point for point, count in votes.items() if count > 1]
    result.incidental = [point for point, count in votes.items() if count == 1]
    return result
