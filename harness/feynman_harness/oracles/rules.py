"""Judges what the rules' queries returned, and what a pack's own assertions said."""

from collections.abc import Iterator

from feynman_harness.oracles.violation import Violation
from feynman_harness.trial.baseline import Baseline
from feynman_harness.trial.history import History, RuleResult
from feynman_harness.trial.plans import CheckUp, Clean, Injection, Restart

ROWS_SHOWN = 5


def judge(history: History, baseline: Baseline) -> Iterator[Violation]:
    plan = history.plan
    if isinstance(plan, CheckUp | Restart) or (history.stall and history.stall.on == "preparation"):
        return
    broken = [result for result in history.rule_results if result.rows]
    shown: set[str] = set()
    for result in sorted(broken, key=lambda result: result.moment == "at a commit"):
        if result.rule.id not in shown and _is_the_plans_doing(result, history, baseline):
            shown.add(result.rule.id)
            yield violation_of(result)
    for clause, message in history.failed_checks.items():
        if clause not in shown:
            what, _, detail = message.partition("\n")
            yield Violation(clause, what or "An assertion failed", detail, may_heal=True)


def broken_in_passing(baseline: Baseline) -> Iterator[Violation]:
    """The `always` rules that a clean run breaks between two of its commits."""
    for result in baseline.runs[0].rule_results:
        if result.rows and result.moment == "at a commit":
            yield violation_of(result)


def violation_of(result: RuleResult) -> Violation:
    rule, rows = result.rule, result.rows
    count = f"{len(rows)} row{'s' * (len(rows) > 1)}"
    detail = "\n".join([f"{rule.never.strip()}\nreturned {count} {result.moment}:", *rows[:ROWS_SHOWN]])
    return Violation(rule.id, f"Broken: {rule.says.rstrip('.')}", detail, may_heal=rule.when == "settled")


def _is_the_plans_doing(result: RuleResult, history: History, baseline: Baseline) -> bool:
    """Where even a clean run passes through the broken state, any fault may happen to meet it.

    Only two sorts are then to blame: one after the commit that breaks the rule, and one that keeps the
    mending transaction from committing.
    """
    plan = history.plan
    if result.moment in ("at the end", "once the work had settled"):
        return True
    if not isinstance(plan, Injection):
        return not isinstance(plan, Clean)
    runs = [run for run in baseline.runs if run.plan == baseline.runs[0].plan]
    passes_through = False
    for run in runs:
        step, was_broken = run.points.get(plan.point), False
        for seen in run.rule_results:
            if seen.rule != result.rule or not seen.commit or bool(seen.rows) == was_broken:
                continue
            passes_through, was_broken = True, not was_broken
            if step and step.transaction is seen.commit.transaction:
                has_committed = plan.point.is_commit and not plan.precedes_step
                if has_committed == was_broken:
                    return True
    return not passes_through
