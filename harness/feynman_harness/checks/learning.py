"""Clean runs, which show an operation's steps and outcomes, and whether its changes may be undone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from feynman_harness.errors import Inconclusive
from feynman_harness.oracles import bookkeeping, liveness
from feynman_harness.postgres.changes import net_effect
from feynman_harness.trial.baseline import Baseline
from feynman_harness.trial.history import History
from feynman_harness.trial.naming import Point
from feynman_harness.trial.operation import Unprepared
from feynman_harness.trial.pace import learn_pace
from feynman_harness.trial.plans import Clean
from feynman_harness.trial.trials import Trials

NO_WRITE = "no write passed through the proxy. The service must connect to {database_url}"


class DoesNotWork(Inconclusive):
    def __init__(self, reason: str) -> None:
        super().__init__(f"The operation does not work even with no fault: {reason}.")
        self.reason = reason


def first_run(trials: Trials, plan: Clean) -> History:
    history = _usable(trials, trials.run(plan, patient=True))
    trials.pace = learn_pace(history, trials.pace)
    return history


def learn(trials: Trials, first: History, more_orders: Sequence[tuple[int, ...]] = ()) -> Baseline:
    """Runs the first run's requests again. If the two differ, a third on a new service decides."""
    assert isinstance(first.plan, Clean)
    plan, own_ids, service = Clean(first.plan.order), trials.operation.own_ids, trials.service
    try:
        second = trials.run(plan)
    except Unprepared:
        second = History(plan)
    runs = [first, second]
    if not agree(first, second):
        if not own_ids or trouble(trials, second):
            service.close()
        third = _usable(trials, trials.run(plan, patient=True))
        if not own_ids and not agree(third, second):
            trials.undoes = False
            second = _usable(trials, trials.run(plan, patient=True))
        runs = [run for run in (first, second, third) if not trouble(trials, run)]
    votes = Counter(point for run in runs for point in run.points)
    _refuse_unnamed_steps(runs)
    points = tuple(point for point, count in votes.items() if count > 1)
    trials.pace = replace(trials.pace, commits=frozenset(point for point in points if point.is_commit))
    runs += [trials.run(Clean(order)) for order in more_orders]
    return Baseline(
        tuple(runs),
        trials.pace,
        points,
        tuple(point for point, count in votes.items() if count == 1),
        bookkeeping=service.lab.bookkeeping,
        serials={} if own_ids else service.rows.serial_columns(),
    )


def agree(one: History, other: History) -> bool:
    def summary(run: History) -> object:
        broken = {r.rule.id for r in run.rule_results if r.rows and r.moment != "at a commit"}
        return (
            run.statuses,
            run.points.keys() - chores(run),
            broken,
            run.failed_checks.keys(),
            bool(run.stall or run.exits),
        )

    return summary(one) == summary(other)


def chores(run: History) -> set[Point]:
    """The steps that a queue on Redis takes for itself once the request is answered. They vary with timing."""
    answered = min((tries[-1].answered_at for tries in run.attempts if tries), default=0)
    return {
        point
        for point, step in run.points.items()
        if step.channel == "redis" and step.finished_at > answered and bookkeeping.is_queues_own(step.sql)
    }


def write_alike(one: History, other: History) -> bool:
    """Whether they have the same answers and numbers of rows, whatever their steps.

    A run with gaps in its sequences has other steps, since `nextval` is a write only once in 32 calls.
    """

    def summary(run: History) -> object:
        rows = Counter((change.table, change.operation) for change in net_effect(run.changes))
        return run.statuses, rows, bool(run.stall or run.exits)

    return summary(one) == summary(other)


def trouble(trials: Trials, run: History) -> str | None:
    """Why a clean run is of no use."""
    if run.exits:
        return run.exits[0].last_words
    if not run.attempts:
        return "it could not be prepared"
    refused = [tries for tries in run.attempts[:1] if not (tries and tries[-1].is_success)]
    refused += [
        tries for tries in run.attempts if trials.operation.own_ids and not (tries and tries[-1].is_final)
    ]
    if refused:
        heard = trials.service.lab.secrets.mask(liveness.heard(refused[0]))
        return f"{heard[:300]}. Check the request, and what it needs first"
    if not run.points:
        return NO_WRITE
    if run.stall:
        return f"its work was not done within {run.stall.seconds:.3g} s. Check `until`"
    return None


def _usable(trials: Trials, run: History) -> History:
    if reason := trouble(trials, run):
        raise DoesNotWork(reason)
    return run


def _refuse_unnamed_steps(runs: Sequence[History]) -> None:
    known = Counter(sql for run in runs for sql in {point.sql for point in run.points})
    unique = [[point.sql for point in run.points if known[point.sql] == 1] for run in runs]
    if all(unique):
        raise Inconclusive(
            f"Each clean run writes with SQL that no other has, so its steps cannot be named: {unique[0][0]}"
        )
