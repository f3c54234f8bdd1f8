from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from feynman_harness.report import verdict
from feynman_harness.report.model import Check
from feynman_harness.target.pack import Clause
from feynman_harness.target.spec import Waiver

TODAY = date(2030, 5, 5)


def judged(id, *statuses, required=True):
    clause = Clause(id=id, source="s", level="frozen", says="s", advice="a")
    checks = [Check(clause=id, name="n", status=status) for status in statuses]
    return verdict.judge_clause(clause, checks, required=required)


def waiver(clause, expires=TODAY):
    return Waiver(clause=clause, owner="o", reason="r", expires=expires)


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.lists(st.sampled_from(["passed"] * 5 + list(verdict.WORST_FIRST)), max_size=3), max_size=3)
)
def test_pass_means_that_every_clause_was_checked_and_every_check_passed(outcomes):
    decision, _ = verdict.decide([judged(f"C-{n}", *checks) for n, checks in enumerate(outcomes)], [])

    assert (decision == "PASS") == (bool(outcomes) and all(set(checks) == {"passed"} for checks in outcomes))
    assert (decision == "FAIL") == any("failed" in checks for checks in outcomes)


def test_a_fault_of_the_run_rules_out_a_pass():
    assert verdict.decide([judged("A", "passed")], ["pytest crashed"])[0] == "INCONCLUSIVE"


def test_a_convention_never_fails_a_foreign_service():
    assert verdict.decide([judged("A", "passed"), judged("B", "failed", required=False)], [])[0] == "PASS"


@pytest.mark.parametrize(
    ("given_waiver", "state", "decision"),
    [
        (waiver("B-1"), "applied", "CONDITIONAL_PASS"),
        (waiver(["b-*"]), "applied", "CONDITIONAL_PASS"),
        (waiver("B-1", date(2030, 5, 4)), "expired", "FAIL"),
        (waiver("A-1"), "unused", "FAIL"),
        (waiver("B"), "unused", "FAIL"),
    ],
)
def test_waivers(given_waiver, state, decision):
    clauses = [judged("A-1", "passed"), judged("B-1", "passed", "failed")]

    [result] = verdict.apply_waivers(clauses, [given_waiver], TODAY)

    assert (result.state, verdict.decide(clauses, [])[0]) == (state, decision)


def test_waiving_everything_does_not_make_a_run_without_checks_pass():
    clauses = [judged("A"), judged("B", "inconclusive")]
    verdict.apply_waivers(clauses, [waiver("*")], TODAY)

    assert verdict.decide(clauses, [])[0] == "INCONCLUSIVE"
