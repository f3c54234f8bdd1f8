from dataclasses import replace

import pytest

from feynman_harness.channels.step import Fault
from feynman_harness.oracles import rules
from feynman_harness.target.spec import Rule
from feynman_harness.trial.baseline import Baseline
from feynman_harness.trial.history import Exit, Interleaving, RuleResult, Stall
from feynman_harness.trial.naming import Point
from feynman_harness.trial.plans import Injection, Schedule, Workers
from tests.harness.oracles.scripted import faulted, history, judge, once, transaction, verdicts

RULE = Rule(id="LINES", says="An order has its lines.", never="select")
ORDER, MAIL, LINES = (transaction(f"insert into {table}") for table in ("orders", "mails", "lines"))
AT_THE_FAULT = (RuleResult(RULE, "right after the fault", ('{"id": 1}',)),)
# Another task stores a mail while the order has no lines yet.
PASSES_THROUGH = once(
    steps=[*ORDER, *MAIL, *LINES],
    rule_results=tuple(
        RuleResult(RULE, "at a commit", rows, steps[-1])
        for rows, steps in ((("1",), ORDER), (("1",), MAIL), ((), LINES))
    ),
)


def test_a_broken_rule_shows_its_query_rows_and_moment():
    [found] = judge(faulted([201], rule_results=AT_THE_FAULT), once())

    assert (found.clause, found.what) == ("LINES", "Broken: An order has its lines")
    assert found.detail == 'select\nreturned 1 row right after the fault:\n{"id": 1}'


@pytest.mark.parametrize(
    ("table", "is_commit", "fault", "is_guilty"),
    [
        ("orders", True, Fault.LOST_ACK, True),
        ("lines", False, Fault.ERROR, True),
        ("lines", True, Fault.CUT_BEFORE, True),
        ("orders", False, Fault.ERROR, False),
        ("orders", True, Fault.CUT_BEFORE, False),
        ("mails", False, Fault.ERROR, False),
        ("mails", True, Fault.KILL, False),
        ("lines", True, Fault.LOST_ACK, False),
    ],
)
def test_only_a_fault_between_the_two_writes_is_blamed(table, is_commit, fault, is_guilty):
    plan = Injection(Point(f"insert into {table}", is_commit, 1), fault)

    found = verdicts(history(plan, [[201]], rule_results=AT_THE_FAULT), PASSES_THROUGH)

    assert found == [("LINES", "rule")] * is_guilty


def test_any_fault_is_blamed_for_a_rule_that_stays_broken():
    at_the_end = (RuleResult(RULE, "at the end", ("1",)),)

    assert verdicts(faulted([201], rule_results=at_the_end), PASSES_THROUGH) == [("LINES", "rule")]


def test_a_state_that_clean_runs_pass_through_is_a_violation_even_with_no_fault_to_blame():
    assert {found.clause for found in rules.broken_in_passing(Baseline((PASSES_THROUGH,)))} == {"LINES"}


@pytest.mark.parametrize(
    ("facts", "clause", "telling"),
    [
        ({"exits": (Exit("`worker`", "status 7"),)}, "FAULT-EXIT", "`worker` exited by itself"),
        ({"stall": Stall("loop", 8, "select jobs")}, "FAULT-LOOP", "select jobs"),
        ({"stall": Stall("work", 8)}, "FAULT-STUCK", "not done after 8 s; the request was answered 201"),
        ({"stall": Stall("start", detail="no port")}, "FAULT-STUCK", "no port"),
        ({"failed_checks": {"PACK-1": "Two tickets\nmore"}}, "PACK-1", "Two tickets"),
    ],
)
def test_what_a_trial_saw_go_wrong_fails_its_clause(facts, clause, telling):
    [found] = judge(faulted([201], **facts), once())

    assert (found.clause, telling in f"{found.what} {found.detail}") == (clause, True)


def test_a_commit_that_is_answered_by_rollback_fails():
    *writes, commit = transaction("insert into orders")
    seen = history(
        Schedule(0, workers=Workers("poll", "w")), [[201]], steps=[*writes, replace(commit, tag="ROLLBACK")]
    )

    assert verdicts(seen, once()) == [("FAULT-COMMIT", "lost")]


@pytest.mark.parametrize("blocking", ["RACE-BLOCK", None])
def test_a_waiting_claim_fails_only_where_that_is_forbidden(blocking):
    plan = Schedule(0, workers=Workers("poll", "worker", blocking=blocking))

    seen = history(plan, [[201]], interleaving=Interleaving(blocked_poll=True))

    assert verdicts(seen, once()) == [("RACE-BLOCK", "blocking")] * bool(blocking)
