"""Judges with no rule: whatever faults and races lead to, clean runs of the same requests must lead to as well.

An outcome is the rows that were changed, the calls that were accepted, and the class of each answer.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from feynman_harness.compare.clean_runs import differences
from feynman_harness.compare.observation import Difference, Observation
from feynman_harness.oracles.effects import AT_LEAST_ONE, Effects
from feynman_harness.oracles.violation import (
    FAULT_OUTCOME,
    FINISHES,
    RACE_ERROR,
    RACE_OUTCOME,
    Effect,
    Violation,
)
from feynman_harness.report.record import Harm
from feynman_harness.scenario.fidelity import REDIRECTS
from feynman_harness.trial.baseline import Baseline
from feynman_harness.trial.history import Attempt, History
from feynman_harness.trial.plans import CheckUp, Injection, Pause, Schedule

ONCE, TWICE, NOT_AT_ALL = (0,), (0, 0), ()
TRY_AGAIN = (409, 423, 429, 503)
MOST_NAMED = 4
DEADLOCK = "40P01"
FAULT_WORDS = {
    ONCE: "the request sent once",
    TWICE: "the request sent twice",
    NOT_AT_ALL: "a refusal that stores nothing",
}
RACE_WORDS = {
    (0, 1): "A and then B",
    (1, 0): "B and then A",
    (0,): "A alone",
    (1,): "B alone",
    NOT_AT_ALL: "neither request",
}


@dataclass(frozen=True)
class Distance:
    """How an outcome differs from one that is allowed."""

    order: tuple[int, ...]
    differences: Sequence[Difference]
    wrong_answers: Sequence[str] = ()

    @property
    def size(self) -> tuple[float, int]:
        """One wrong answer is less than one wrong row, and two are more.

        Of two outcomes that are as near, the one from which something is missing tells the story better.
        """
        extra = sum(difference.kind == "added" for difference in self.differences)
        return len(self.differences) + 0.6 * len(self.wrong_answers), extra


def judge(history: History, baseline: Baseline) -> Iterator[Violation]:
    plan = history.plan
    if not baseline.has_outcomes or not history.attempts or not all(history.attempts):
        return
    if isinstance(plan, Schedule):
        yield from _race_errors(history, baseline)
    if history.stall or history.interleaving.stalled:
        return  # it is no outcome yet, and the stall is reported
    if isinstance(plan, Injection):
        yield from _after_a_fault(history, baseline)
    elif isinstance(plan, CheckUp):
        distance = _distance(history, baseline, baseline.orders[0][:1], {})
        if history.attempts[0][-1].is_success and any(d.kind == "removed" for d in distance.differences):
            yield _violation(FINISHES, "lost", "The next request's work was not done", distance)
    elif isinstance(plan, Pause) or (isinstance(plan, Schedule) and plan.workers):
        distance = _distance(history, baseline, ONCE, {0: history.attempts[0][-1]})
        if distance.size[0]:
            harm = _harm(history, baseline, distance)
            yield _violation(RACE_OUTCOME, harm, f"{harm.capitalize()}, against a clean run", distance)
    elif isinstance(plan, Schedule):
        yield from _after_a_race(history, baseline)


def repeat_differs(baseline: Baseline, other: History) -> bool:
    """Whether a clean run with a second request has other effects than one without."""
    return bool(_distance(other, baseline, ONCE, {}).differences)


def disagreements(baseline: Baseline) -> list[str]:
    """The tables in which clean runs of the same requests write different numbers of rows."""
    effects, places = Effects(baseline), set[str]()
    for order in baseline.orders:
        counts = [
            {key: len(rows) for key, rows in effects.of(r).writes.items()} for r in baseline.runs_of(order)
        ]
        places |= {key[0] for count in counts for key, _ in count.items() ^ counts[0].items()}
    return sorted(places)


def _after_a_fault(history: History, baseline: Baseline) -> Iterator[Violation]:
    *earlier, last = history.attempts[0]
    is_first_try_stored = earlier and any(
        step.committed_writes and step.finished_at < last.sent_at for step in history.points.values()
    )
    # A form that is refused is shown again with 200, where one that is accepted redirects.
    is_shown_again = last.status == 200 and baseline.runs[0].statuses[0] in REDIRECTS
    is_refusal = not last.is_success or is_shown_again
    orders = [ONCE, *[TWICE] * bool(is_first_try_stored), *[NOT_AT_ALL] * is_refusal]
    # A session that lived in the memory of a killed process is gone, and its client would sign in again.
    answers = {} if history.restarted and last.status in (401, 403) else {0: last}
    nearest = min((_distance(history, baseline, order, answers) for order in orders), key=lambda d: d.size)
    if nearest.size[0]:
        harm = _harm(history, baseline, nearest)
        lead = "Another answer" if harm == "status" else harm.capitalize()
        yield _violation(FAULT_OUTCOME, harm, f"{lead}, against {FAULT_WORDS[nearest.order]}", nearest)


def _after_a_race(history: History, baseline: Baseline) -> Iterator[Violation]:
    """A side that failed may have taken effect or not. Its failure is for RACE-ERROR to judge."""
    first = {side: attempts[0] for side, attempts in zip(history.sides, history.attempts, strict=True)}
    withdrawn = {side for side, a in first.items() if not a.is_final or a.status in TRY_AGAIN}
    answers = {side: attempt for side, attempt in first.items() if side not in withdrawn}
    orders = [(0, 1), (1, 0), *((1 - side,) for side in withdrawn), *[NOT_AT_ALL] * (len(withdrawn) == 2)]
    # One that was told to try again has not taken effect, unless a serial order tells it the same.
    told = {side: attempt for side, attempt in first.items() if attempt.status in TRY_AGAIN}
    distances = [_distance(history, baseline, o, answers | told if len(o) == 2 else answers) for o in orders]
    distances += [
        _distance(history, baseline, order, answers | told, is_back_to_back=True)
        for order in orders[:2]
        if _runs_of(baseline, order, is_back_to_back=True)
    ]
    nearest = min(distances, key=lambda distance: distance.size)
    if nearest.size[0]:
        what = f"Not serial, against the nearest order ({RACE_WORDS[nearest.order]})"
        yield _violation(RACE_OUTCOME, "not serial" if nearest.differences else "status", what, nearest)


def _race_errors(history: History, baseline: Baseline) -> Iterator[Violation]:
    def failures(run: History) -> list[Attempt]:
        first = [attempts[0] for attempts in run.attempts if attempts]
        return [a for a in first if not a.is_final and (a.status or 500) >= 500 and a.status not in TRY_AGAIN]

    def deadlocks(run: History) -> list[str]:
        return [step.sql for step in run.steps if step.error == DEADLOCK]

    if deadlocks(history) and not any(map(deadlocks, baseline.runs)):
        detail = f"PostgreSQL ended the deadlock by failing: {deadlocks(history)[0]}"
        yield Violation(RACE_ERROR, "The two sides deadlock", detail, "error", frozenset({"deadlock"}))
    elif (failed := failures(history)) and len(failed) > max(len(failures(run)) for run in baseline.runs):
        answer = f"is answered {failed[0].status}" if failed[0].status else "gets no answer"
        errors = [f"{step.sql} failed with {step.error}" for step in history.steps if step.error]
        what, detail = (
            f"One side {answer}, which no serial order has",
            "\n".join([*errors[:1], failed[0].text]),
        )
        yield Violation(RACE_ERROR, what, detail, "error", frozenset({"server error"}))


def _runs_of(baseline: Baseline, order: tuple[int, ...], *, is_back_to_back: bool) -> list[History]:
    """Back to back, the second request comes before any worker has seen the first."""
    if baseline.is_symmetric and order[:1] == (1,):
        order = tuple(1 - side for side in order)
    if is_back_to_back:
        return [run for run in baseline.runs if isinstance(run.plan, Schedule) and run.sides == order]
    return baseline.runs_of(order)


def _distance(
    history: History,
    baseline: Baseline,
    order: tuple[int, ...],
    answers: Mapping[int, Attempt],
    *,
    is_back_to_back: bool = False,
) -> Distance:
    runs = _runs_of(baseline, order, is_back_to_back=is_back_to_back)
    effects = Effects(baseline, after_restart=history.restarted)
    clean = [effects.of(run) for run in runs] or [Observation(0)]
    times = [time for run in (*runs, history) for time in run.span]
    found = differences(clean, effects.of(history), baseline.serials, (min(times), max(times)))
    found = [d for d in found if not (d.kind == "added" and d.where.startswith(f"db.{AT_LEAST_ONE}"))]
    expected = {
        side: tries[-1] for run in runs[:1] for side, tries in zip(order, run.attempts, strict=False) if tries
    }
    wrong = [
        f"answered {_in_words(answers[side])}, not {_in_words(usual)}"
        for side, usual in expected.items()
        if side in answers and _class_of(answers[side]) != _class_of(usual)
    ]
    return Distance(order, found, wrong)


def _class_of(attempt: Attempt) -> int:
    """201 against 200, or 403 against 422, is no fault when the rows agree."""
    return max((attempt.status or 500) // 100, 4 if attempt.reports_error else 3)


def _in_words(attempt: Attempt) -> str:
    return f"{attempt.status or 'nothing'}{' with an error' * attempt.reports_error}"


def _harm(history: History, baseline: Baseline, distance: Distance) -> Harm:
    kinds = {difference.kind for difference in distance.differences}
    if not kinds:
        return "status"
    effects = Effects(baseline, after_restart=history.restarted)
    if not effects.of(history).writes:
        return "lost"
    usual = {table for run in baseline.runs_of(distance.order)[:1] for table, _ in effects.of(run).writes}
    is_repeated = any(_place(d) in usual for d in distance.differences if d.kind == "added")
    commits = {point for point in history.points if point.is_commit}
    has_more_commits = commits > baseline.pace.commits and bool(distance.order)
    return "doubled" if "removed" not in kinds and (is_repeated or has_more_commits) else "partial"


def _violation(clause: str, harm: Harm, lead: str, distance: Distance) -> Violation:
    rows_first = sorted(distance.differences, key=lambda d: d.kind not in ("added", "removed"))
    missing = tuple(Effect(_label(d), d.old) for d in rows_first if d.kind != "added")
    extra = tuple(Effect(_label(d), d.new) for d in rows_first if d.kind != "removed")
    words = {"removed": "missing", "added": "extra"}
    places = dict.fromkeys(f"{words.get(d.kind, 'wrong')} {_label(d)}" for d in rows_first)
    named = [*list(places)[:MOST_NAMED], *["…"] * (len(places) > MOST_NAMED), *distance.wrong_answers]
    what = f"{lead}: {'; '.join(named)}"
    marks = frozenset(places or distance.wrong_answers)
    # After a fault, even what is too much may yet be taken back by whatever cleans up.
    has_too_much = any(difference.kind == "added" for difference in distance.differences)
    may_heal = clause == FAULT_OUTCOME or (bool(missing) and not has_too_much)
    return Violation(clause, what, "", harm, marks, missing, extra, may_heal)


def _place(difference: Difference) -> str:
    """The table or column. A Redis key's table has colons of its own."""
    return re.sub(r"^db\.|:(insert|update|delete)$", "", difference.where)


def _label(difference: Difference) -> str:
    place, operation = _place(difference), difference.where.rpartition(":")[2]
    if place.startswith(AT_LEAST_ONE):
        return place.removeprefix(AT_LEAST_ONE)
    words = {"insert": "row in ", "update": "change to ", "delete": "deletion from "}
    return (
        place.replace("calls to", "call to", 1)
        if place.startswith("calls to ")
        else words.get(operation, "") + place
    )
