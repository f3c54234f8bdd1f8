from feynman_harness.channels.step import Step, Transaction
from feynman_harness.checks.evidence import two_columns
from feynman_harness.report.evidence import Evidence
from feynman_harness.report.fault_records import RaceStep
from feynman_harness.trial.naming import Namer

LOCK = ("select id from job for update", "SELECT")


def name_of_the_commit(*writes):
    transaction = Transaction()
    transaction.statements += [Step(1, 1, transaction, sql, True, wrote=True, tag=tag) for sql, tag in writes]
    commit = Step(1, 1, transaction, "commit", True, commits=True, tag="COMMIT")
    return Namer(lambda sql: False).count(commit).label


def test_a_commit_is_named_after_what_it_stores_rather_than_a_lock_before_that():
    writes = [LOCK, ("insert into result", "INSERT"), ("update job", "UPDATE")]

    assert name_of_the_commit(*writes) == "COMMIT of insert into result"
    assert name_of_the_commit(LOCK) == f"COMMIT of {LOCK[0]}"


def test_a_trace_leaves_out_the_casts_of_values_and_keeps_those_of_columns():
    step = RaceStep(side=0, sql="select a::text, ?::VARCHAR, ?::TIMESTAMP WITH TIME ZONE, ?::int[]")

    assert two_columns(("a", "b"), [step]).splitlines()[-1].rstrip(" |") == "select a::text, ?, ?, ?"


def test_a_finding_does_not_advise_pytest_options():
    detail = (
        "assert a == b\n  Omitting 1 identical items, use -vv to show\n  1 != 2\n  Use -v to get more diff"
    )

    finding = Evidence("item", ["C-1"]).failed("C-1", "They differ", detail)

    assert finding.detail == "assert a == b\n  Omitting 1 identical items\n  1 != 2"
