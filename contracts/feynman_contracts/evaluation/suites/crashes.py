"""M-AI-05 §2, §12, §13: a fault at every write from the request to the review cards.

No step is listed here. They are found by watching a clean run, so a new statement is swept as it is.
"""

import pytest

from feynman_harness.api import Lab, Operation, Stack, Sweeper, Work, clause

from ..client import PACK, PRODUCTS, Learner, unique
from ..faults import CARDS, all_is_done, assert_one_evaluation, expire_leases, makes_cards


@clause("EV-CRASH-1", "EV-CRASH-2", "EV-CRASH-3", "EV-CRASH-4")
@pytest.mark.parametrize("faults", ["kill", "error,lost-ack", "cut-before,cut-after"])
def test_an_evaluation_survives_a_fault_at_any_write(lab: Lab, sweep: Sweeper, faults: str) -> None:
    def prepare(stack: Stack) -> Work:
        learner = Learner(lab, stack)
        draft = learner.draft(sessionId=unique("s"), answerId=unique("a"))

        def assert_cards() -> None:
            cards = len(learner.rows("review_card")) if makes_cards(learner) else CARDS
            assert cards == CARDS, f"An evaluation with two weaknesses has {cards} review cards"

        checks = {"EV-CRASH-3": lambda: assert_one_evaluation(learner), "EV-CRASH-4": assert_cards}
        return Work(lambda: learner.post(draft), all_is_done(learner), checks)

    evaluation = Operation(
        "evaluation", prepare, hurry=expire_leases, ignore=lab.option(PACK, "heartbeat_sql")
    )
    sweep(evaluation, faults=faults.split(","))


@clause("EV-CRASH-5")
def test_a_projector_that_runs_again_adds_nothing(learner: Learner) -> None:
    job = learner.evaluate(learner.answer(), learner.answer(score=12, weaknesses=["另一个回答"]))
    learner.drain_outbox()
    before = {relation: learner.rows(relation) for relation in PRODUCTS}
    events = len(job.rows("job_outbox"))
    success_lost = """
        update job set lifecycle_status = 'running', status = 'processing', finished_at = null,
            lease_expires_at = now() - interval '1 day'
        where id = %s"""
    learner.stack.db.execute(success_lost, [job.id])

    job.ends("succeeded")

    for relation, rows in before.items():
        assert sorted(learner.rows(relation), key=str) == sorted(rows, key=str), f"{relation} has changed"
    assert len(job.rows("job_outbox")) == events, "The completion event was published again"
    if output := job.row.get("validated_output"):
        assert output["score"] == job.one("result")["mastery_score"], "The job's output is not its result's"
