"""Only the planted fault, seen by the named check, is a kill."""

import pytest

from feynman_harness.report.evidence import Evidence
from feynman_harness.runner.runner import Results
from tests.mutants.catalogue import Mutant
from tests.mutants.kills import objections

EDIT = {"file": "text.py", "old": "a", "new": "b"}
MUTANT = Mutant(id="m", fault="E1", says="s", edits=[EDIT], fails={"item": ["A", "B"]}, waits_for="a job")


def judged(record):
    evidence = Evidence("item", ["A", "B"])
    evidence.failed("A", "The job is failed")
    record(evidence)
    return objections(MUTANT, Results(items=[evidence.result]))


@pytest.mark.parametrize("summary", ["It got 201", "Waited 6 s in vain for a job to finish"])
def test_an_assertion_or_the_named_wait_in_every_clause_is_a_kill(summary):
    assert judged(lambda evidence: evidence.failed("B", summary)) == []


@pytest.mark.parametrize(
    ("record", "why"),
    [
        (lambda e: None, "no check"),
        (lambda e: e.passed("B"), "passed"),
        (lambda e: e.inconclusive("B", "It did not start"), "inconclusive"),
        (lambda e: e.failed("B", "`serve` exited with status 1. Its log ends:"), "died"),
        (lambda e: e.failed("B", "It got 500", log='{"event":"x","error":"NameError"}'), "edit itself"),
        (lambda e: e.failed("B", "Waited 60 s in vain for model call 1"), "does not name"),
        (lambda e: e.failed("B", "Broken", focus={"fault": "none"}), "no fault"),
        (lambda e: e.failed("B", "Broken", focus={"switches": []}), "no preemption"),
    ],
)
def test_anything_else_in_one_clause_is_none(record, why):
    [objection] = judged(record)

    assert why in objection


def test_an_item_that_never_ran_kills_nothing():
    assert len(objections(MUTANT, Results())) == 2
