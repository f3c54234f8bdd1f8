"""M-AI-05 §12: the completion event, and the review cards that follow it."""

from feynman_harness.api import Gate, Reply, Row, clause, matrix

from ..client import Learner

COMPLETED = "ai.analysis.completed"
FIVE_CARDS = {
    "cards": [{"frontText": f"问{n}", "backText": f"答{n}", "difficulty": "normal"} for n in range(5)]
}


@matrix(__file__, "side_effects/card_count")
def test_one_cheap_call_makes_this_many_cards(row_learner: Learner, row: Row) -> None:
    learner, weaknesses = row_learner, [f"薄弱{number}" for number in range(row["weaknesses"])]
    learner.script_cards(Reply(FIVE_CARDS))
    learner.evaluate(learner.answer(weaknesses=weaknesses))
    cards = learner.settled_rows("review_card", row["cards"])
    assert len(cards) == len({card["front_text"] for card in cards}) == row["cards"], (
        f"{len(weaknesses)} weaknesses led to {len(cards)} cards"
    )
    assert len(learner.card_calls()) == 1, f"Cards were asked for {len(learner.card_calls())} times"
    [call] = learner.card_calls()
    assert call.model in learner.option("cheap_models"), f"Cards were asked of {call.model}"
    assert all(text in call.text for text in (*weaknesses, *learner.output()["strengths"]))


@matrix(__file__, "side_effects/card")
def test_a_new_card_has_the_starting_values(row_learner: Learner, row: Row) -> None:
    learner = row_learner
    learner.script_cards(Reply({"cards": [row["card"]]}))
    job = learner.evaluate(learner.answer(weaknesses=["甲"]))
    assert [card.pick(row["values"]) for card in learner.settled_rows("review_card", 1)] == [row["values"]]
    # The slack is for columns that round to the second.
    due_now = """
        select next_review_at between queued_at - interval '1 second' and now() + interval '1 second'
        from review_card join job using (user_id) where job.id = %s"""
    assert learner.stack.db.value(due_now, [job.id]), "A new card is due at once"


@clause("EV-CARD-3")
def test_the_job_succeeds_before_its_cards_are_asked_for(learner: Learner) -> None:
    with Gate() as gate:
        learner.script_cards(Reply(FIVE_CARDS, gate=gate))
        job = learner.submit()
        learner.stack.wait(learner.card_calls, "the call for cards")
        assert (job.state, len(job.rows("result"))) == ("succeeded", 1)
        assert learner.rows("review_card") == []
    assert len(learner.settled_rows("review_card", 2)) == 2


@matrix(__file__, "side_effects/card_failure")
def test_a_failure_to_make_cards_leaves_the_evaluation_alone(row_learner: Learner, row: Row) -> None:
    learner = row_learner
    learner.script_cards(Reply(**row["reply"]))
    job = learner.evaluate()
    learner.stack.wait(learner.card_calls, "the call for cards")
    assert len(learner.settled_rows("focus_item", 2)) == 2
    assert (job.public_status(), len(job.calls())) == ("completed", 1)
    assert learner.counts("result", "review_card") == {"result": 1, "review_card": 0}


@clause("EV-CARD-1")
def test_a_recurring_weakness_gets_a_new_card(learner: Learner) -> None:
    learner.script_cards(Reply(FIVE_CARDS))
    for _ in range(2):
        learner.evaluate(learner.answer(weaknesses=["甲"]))
    assert len(learner.settled_rows("review_card", 2)) == 2


@clause("EV-LEGACY-5")
def test_legacy_makes_no_card_from_two_empty_lists(legacy_learner: Learner) -> None:
    legacy_learner.script_cards(Reply(FIVE_CARDS))
    legacy_learner.evaluate(legacy_learner.answer(strengths=[], weaknesses=[]))
    assert legacy_learner.settled_rows("review_card", 0) == []
    assert legacy_learner.card_calls() == []


@clause("EV-CARD-4")
def test_the_completion_event_is_stored_with_the_result(learner: Learner) -> None:
    job = learner.evaluate(sessionId="s1", answerId="a1")
    expected = {"userId": learner.user, "jobId": job.id, "sessionId": "s1", "answerId": "a1", "score": 78}
    expected["analysis"] = learner.output()
    events = [row["payload"] for row in job.rows("job_outbox") if row["event_type"] == COMPLETED]
    assert [{key: event.get(key) for key in expected} for event in events] == [expected]
    assert {"type", "timestamp"} <= events[0].keys()


@clause("EV-CARD-4")
def test_events_that_are_delivered_again_change_nothing(learner: Learner) -> None:
    job = learner.evaluate()
    learner.settled_rows("review_card", 2)
    relations = ("result", "focus_item", "artifact", "review_card", "job_outbox")
    before = learner.counts(*relations)
    assert (
        learner.stack.db.execute("update job_outbox set status = 'pending' where job_id = %s", [job.id]) == 2
    )
    learner.settle()
    assert learner.counts(*relations) == before, f"The rows were {before} before the second delivery"
    assert (job.state, len(job.calls())) == ("succeeded", 1)
