"""E16: how the service calls its model, retries, and accounts for each call."""

from contextlib import nullcontext
from typing import Any

from feynman_harness.api import Gate, Lab, Reply, Row, Stack, clause, matrix

from ..client import CONTENT, PACK, TITLE, Learner
from ..driver import FALLBACK_MODEL
from ..probes import refusing

EVALUATION = "feynman-evaluation"


def _replies(learner: Learner, specs: list[Any]) -> list[Reply]:
    return [Reply(**{"content": learner.output(), **({} if spec == "good" else spec)}) for spec in specs]


@clause("EV-MODEL-1")
def test_one_call_takes_the_texts_to_the_primary_model(learner: Learner) -> None:
    job = learner.evaluate()
    assert len(job.calls()) == 1
    [call] = job.calls()
    assert call.model in learner.option("primary_models"), f"The evaluation was asked of {call.model}"
    assert call.headers.get("Authorization", "").startswith("Bearer ")
    assert call.body["messages"][0].get("role") == "system"
    assert job.draft.token not in str(call.body["messages"][0])
    assert all(text in call.text for text in (TITLE, CONTENT, "阳光是炉火"))


@matrix(__file__, "gateway/replies")
def test_the_providers_replies_lead_to(row_learner: Learner, row: Row) -> None:
    job = row_learner.submit(*_replies(row_learner, row["replies"])).ends(row.get("ends", "succeeded"))
    if job.state == "failed":
        row_learner.settle()
        assert job.row["error_message"]
    fewest, most = row["calls"] if isinstance(row["calls"], list) else [row["calls"]] * 2
    assert fewest <= len(job.calls()) <= most, f"The model got {len(job.calls())} calls, not {row['calls']}"
    if len(job.calls()) % row.get("rounds", 1):
        raise AssertionError(f"Expected {row['rounds']} equal attempts, got {len(job.calls())} calls in all")
    assert len(job.rows("result")) == (job.state == "succeeded")
    if "attempts" in row:
        assert job.row["attempt_count"] == row["attempts"], (
            f"The job took {job.row['attempt_count']} attempts"
        )


@clause("EV-OUTAGE-1")
def test_a_job_waits_out_an_outage(lab: Lab) -> None:
    with lab.launch() as stack:
        learner, is_down = Learner(lab, stack), True
        draft = learner.draft()
        stack.model.script(lambda _: is_down, Reply(status=503))
        job = learner.send(draft).called()

        def has_stopped_trying() -> bool:
            row = job.row
            return (row["lifecycle_status"], row["attempt_count"]) == ("queued", 0) or bool(
                row["finished_at"]
            )

        stack.wait(has_stopped_trying, "the job to wait for the provider")
        assert job.state != "failed", "Expected a job that waits out the outage, got one that failed"
        is_down = False
        attempts = job.ends("succeeded").row["attempt_count"]
        assert attempts == 1, f"Expected the outage to cost no attempt, got a job that took {attempts}"


@clause("EV-MODEL-4")
@matrix(__file__, "gateway/usage")
def test_every_call_has_a_usage_row(learner: Learner, row: Row) -> None:
    with refusing(learner.stack, row["refuses"], learner.user) if "refuses" in row else nullcontext():
        job = learner.submit(*_replies(learner, row["replies"])).called(row.get("rows", 1))
        job.finished()
    learner.settle(cards=learner.lab.option(PACK, "review_cards"))
    usage = learner.settled_rows("usage_log", len(job.calls() + learner.card_calls()))
    assert sum(each["feature"] == EVALUATION for each in usage) == len(job.calls())
    assert len(usage) == len(job.calls() + learner.card_calls())


@clause("EV-MODEL-4")
def test_a_usage_row_has_the_providers_counts(learner: Learner) -> None:
    counts = {"prompt_tokens": 987_654, "completion_tokens": 123_456}
    learner.evaluate(Reply(learner.output(), usage=counts))
    usage = learner.settled_rows("usage_log", 1)
    assert [each.pick(counts) for each in usage if each["feature"] == EVALUATION] == [counts]


@clause("EV-MODEL-7")
def test_retries_and_attempts_alternate_with_the_fallback(lab: Lab, timed_stack: Stack) -> None:
    learner = Learner(lab, timed_stack)
    job = learner.evaluate(Reply(status=503), Reply("{}"), Reply(status=503), learner.answer())
    preferred = learner.option("primary_models")[0]
    assert [call.model for call in job.calls()] == [preferred, FALLBACK_MODEL, FALLBACK_MODEL, preferred]


@clause("EV-MODEL-7")
def test_a_usage_row_names_the_model_that_answered(learner: Learner) -> None:
    learner.evaluate(Reply(learner.output(), model="deepseek-v4-pro-0813"))
    models = [each["model"] for each in learner.settled_rows("usage_log", 1) if each["feature"] == EVALUATION]
    assert models == ["deepseek-v4-pro-0813"]


@clause("EV-MODEL-5")
def test_keep_alive_lines_do_not_hold_a_call_past_its_deadline(lab: Lab, strict_stack: Stack) -> None:
    learner = Learner(lab, strict_stack)
    with Gate() as gate:
        job = learner.submit(Reply(learner.output(), blank_lines=1, gate=gate)).ends("failed")
        strict_stack.wait(lambda: all(call.aborted for call in job.calls()), "the service to hang up")
    assert 1 <= len(job.calls()) <= 3, "The deadline is for a call with all of its retries"
