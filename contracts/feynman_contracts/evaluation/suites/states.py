"""M-AI-05 §1, §2 and §8: a job's row and message, its states, cancelling and retrying."""

import pytest

from feynman_harness.api import Gate, Reply, Row, clause, matrix

from ..client import CONTENT, TITLE, Job, Learner, filled, json_of
from ..probes import messages

RETRY_PATH = "/api/ai-analysis/$id/retry"


@matrix(__file__, "states/new_job")
def test_a_new_job_has_these_values(row_learner: Learner, row: Row) -> None:
    item = row_learner.add_item()
    expected = filled(row["values"], item=item.id)
    assert row_learner.submit().row.pick(expected) == expected


@clause("EV-JOB-1")
def test_a_job_comes_with_its_snapshot_and_its_outbox_row(learner: Learner) -> None:
    with Gate() as gate:
        job = learner.submit(learner.answer(gate))
        job.one("snapshot")
        event = job.one("job_outbox")
    assert (event["event_type"], event["payload"]) == ("ai.job.enqueue", {"jobId": job.id})


@clause("EV-LEGACY-1")
def test_legacy_logs_its_task_and_uses_no_outbox(legacy_learner: Learner) -> None:
    with Gate() as gate:
        job = legacy_learner.submit(legacy_learner.answer(gate))
        assert job.one("task_log")["status"] == "enqueued"
        assert job.rows("job_outbox") == []


@matrix(__file__, "states/message")
def test_a_job_travels_in_one_queue_with_this_payload(row_learner: Learner, row: Row) -> None:
    with Gate() as gate:
        job = row_learner.submit(row_learner.answer(gate)).called()
        found = messages(job)
    texts = {"title": TITLE, "content": CONTENT, "explanation": job.draft.body["userExplanation"]}
    assert found == [(row["queue"], filled(row["payload"], job=job.id, user=row_learner.user, **texts))]


def _job_in_state(request: pytest.FixtureRequest, row: Row, gate: Gate) -> Job:
    is_legacy, state = row.get("engine") == "legacy", row["state"]
    if state == "queued":
        waiting: Learner = request.getfixturevalue("waiting_learner")
        return (waiting.through(request.getfixturevalue("legacy_port")) if is_legacy else waiting).submit()
    learner: Learner = request.getfixturevalue("row_learner")
    if state in ("succeeded", "failed"):
        return learner.submit(learner.answer() if state == "succeeded" else Reply(status=401)).ends(state)
    job = learner.submit(learner.answer(gate)).called()
    return job.cancelled().ends(state) if state == "cancelled" else job


@matrix(__file__, "states/lifecycle")
def test_a_state_is_stored_and_shown_in_legacys_words(request: pytest.FixtureRequest, row: Row) -> None:
    with Gate() as gate:
        job = _job_in_state(request, row, gate)
        stored = job.row
        assert (stored["lifecycle_status"], stored["status"]) == (row["state"], row["status"])
        assert job.public_status() == row["status"], f"A {row['state']} job is shown as {job.public_status()}"
        assert [column for column in row["set"] + row["unset"] if stored[column] is not None] == row["set"]
        if "duplicate" in row:
            receipt = json_of(job.learner.post(job.draft), 200, "jobId", "status")
            assert (receipt["jobId"], receipt["status"]) == (job.id, row["duplicate"])
            assert job.state == row["state"]
            assert len(job.learner.rows("job")) == 1, f"A repeat of a {row['state']} job made a second job"


@clause("EV-STATE-3")
def test_an_acknowledged_cancel_wins_over_a_late_answer(learner: Learner) -> None:
    jobs = []
    # Several, because a service may notice one cancel in time to abort the call, and so never use its guard.
    for late in [learner.output(), learner.output(), learner.output(), {}, {}]:
        with Gate() as gate:
            jobs.append(learner.submit(Reply(late, gate=gate), learner.answer()).called().cancelled())
    learner.settle()
    for job in jobs:
        assert len(job.ends("cancelled").calls()) == 1, "A cancelled job was run again"
    learner.assert_no_products()
    assert learner.card_calls() == []


@clause("EV-STATE-3")
def test_a_job_that_is_cancelled_while_queued_never_runs(waiting_learner: Learner) -> None:
    job = waiting_learner.submit().cancelled()
    with waiting_learner.stack.start("worker"):
        waiting_learner.settle()
    assert (job.state, job.calls()) == ("cancelled", []), "A job was run after it had been cancelled"
    waiting_learner.assert_no_products()


@clause("EV-STATE-3")
def test_a_finished_job_cannot_be_cancelled(learner: Learner) -> None:
    with Gate() as gate:
        learner.submit(learner.answer(gate)).cancelled()  # the route exists
    job = learner.evaluate()
    assert job.cancel().status_code < 500
    assert (job.state, job.public_status()) == ("succeeded", "completed")


@clause("EV-STATE-3")
def test_a_stranger_cannot_cancel(learner: Learner) -> None:
    with Gate() as gate:
        job = learner.submit(learner.answer(gate)).called()
        assert job.cancel(learner.stack.credentials(learner.other().user)).status_code == 404
        assert job.state == "running"
        job.cancelled()


@clause("EV-STATE-4")
def test_an_admins_cancel_aborts_the_model_call(learner: Learner) -> None:
    with Gate() as gate:
        job = learner.submit(learner.answer(gate)).called()
        json_of(job.cancel(learner.stack.credentials(learner.other().user, role="admin")), 200)
        learner.stack.wait(lambda: job.calls()[0].aborted, "the service to hang up on the model")
    job.ends("cancelled")


@clause("EV-STATE-4")
def test_a_second_cancel_succeeds_and_a_late_one_is_a_conflict(learner: Learner) -> None:
    with Gate() as gate:
        json_of(learner.submit(learner.answer(gate)).cancelled().cancel(), 200)
    for finished in (learner.evaluate(), learner.submit(Reply(status=400)).ends("failed")):
        json_of(finished.cancel(), 409)


@clause("EV-STATE-5")
def test_a_retry_runs_the_same_job_with_fresh_attempts(learner: Learner) -> None:
    job = learner.submit(*[Reply("{}")] * 4, learner.answer()).ends("failed")
    json_of(learner.other().request("POST", job.path(RETRY_PATH)), 404)
    json_of(learner.request("POST", job.path(RETRY_PATH)), 200)
    job.ends("succeeded").one("result")
    json_of(learner.request("POST", job.path(RETRY_PATH)), 409)
    assert (len(learner.rows("job")), job.row["error_message"]) == (1, None)


@clause("EV-RECOVER-5")
def test_a_retry_moves_the_fence_on(learner: Learner) -> None:
    """Or the attempt from before a cancel could write to the retried job."""
    job = learner.submit(Reply(status=400), learner.answer()).ends("failed")
    before = job.row["fence"]
    json_of(learner.request("POST", job.path(RETRY_PATH)), 200)
    assert job.ends("succeeded").row["fence"] > before, "A retried job ran under an earlier attempt's fence"
