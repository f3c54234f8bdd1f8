"""Judges whether the service went on working, and whether it was honest about its commits."""

from collections.abc import Iterator, Sequence

from feynman_harness.oracles.violation import COMMITS, FINISHES, RESUMES, SURVIVES, Violation
from feynman_harness.trial.baseline import Baseline
from feynman_harness.trial.history import Attempt, History, Stall
from feynman_harness.trial.plans import CheckUp, Schedule

STALLS = {
    "request": "The request never succeeded again",
    "work": "The background work never finished",
    "loop": "A background loop stopped for good",
    "start": "The service could not start again",
    "exits": "The service keeps exiting, so the work never finished",
    "preparation": "The next request could not be prepared",
}


def judge(history: History, baseline: Baseline) -> Iterator[Violation]:
    for ended in history.exits[:1]:
        yield Violation(SURVIVES, f"{ended.process} exited by itself", ended.last_words, "error")
    plan = history.plan
    if stall := history.stall:
        clause = RESUMES if stall.on == "loop" else FINISHES
        yield Violation(clause, STALLS[stall.on], _story(stall, history), "error", may_heal=True)
    elif isinstance(plan, CheckUp) and not history.attempts[0][-1].is_success:
        yield Violation(FINISHES, "The next request was refused", heard(history.attempts[0]), "error")
    for step in history.steps:
        if step.commits and step.tag == "ROLLBACK" and not step.error:
            what = "The service sent COMMIT after an error, and the server rolled everything back"
            yield Violation(
                COMMITS, what, "\n".join(f"  {s.sql}" for s in step.transaction.statements), "lost"
            )
            break
    if (
        isinstance(plan, Schedule)
        and plan.workers
        and plan.workers.blocking
        and history.interleaving.blocked_poll
    ):
        yield Violation(plan.workers.blocking, "One worker's claim waited for the other's", harm="blocking")


def heard(attempts: Sequence[Attempt]) -> str:
    """What became of the last attempt."""
    if not attempts:
        return "the request has no answer yet"
    last = attempts[-1]
    if last.status is None:
        return "the request was sent" if last.is_final else f"the request failed ({last.text})"
    return f"the request was answered {last.status} {last.text}".rstrip()


def _story(stall: Stall, history: History) -> str:
    waited = f"{stall.seconds:.3g} s"
    if stall.on == "loop":
        return f"This ran again and again before, and has not come back in {waited}:\n{stall.detail}"
    if stall.on == "request":
        return f"After {len(stall.attempts)} tries in {waited}, {heard(stall.attempts)}"
    if stall.on == "work":
        answers = dict.fromkeys(heard(attempts) for attempts in history.attempts if attempts[-1].status)
        return f"It was not done after {waited}" + "".join(f"; {answer}" for answer in answers)
    return stall.detail
