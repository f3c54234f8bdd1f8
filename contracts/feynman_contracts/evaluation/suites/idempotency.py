"""M-AI-05 §7: when two requests are one submission."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import httpx

from feynman_harness.api import Gate, Lab, Reply, Row, Stack, clause, matrix

from ..client import Job, Learner, json_of, unique
from ..hashing import canonical_hash
from ..probes import wait_for_next_second

ENQUEUE = "ai.job.enqueue"
OUTCOMES = {(200, True): "same job", (201, False): "new job", (409, False): "conflict"}


def _creations(learner: Learner) -> dict[str, int]:
    enqueued = sum(row["event_type"] == ENQUEUE for row in learner.rows("job_outbox"))
    return learner.counts("job", "snapshot") | {ENQUEUE: enqueued}


@matrix(__file__, "idempotency/pairs")
def test_a_second_request_is(row_learner: Learner, row: Row) -> None:
    learner = row_learner
    draft = learner.draft(learner.answer(score=11), learner.answer(score=22), **row.get("both", {}))
    if row.get("long"):
        draft = draft.extended({"userExplanation": "叶子像厨房。" * 1000})
    first = learner.send(draft).ends("succeeded")
    sender = learner.other() if row.get("other_user") else learner
    second = draft.edited(**row.get("second", {})).extended(row.get("append", {}))
    claims = {"jti": unique("token")} if row.get("new_token") else {}
    response = sender.post(second, sender.stack.credentials(sender.user, **claims))
    outcome = OUTCOMES.get((response.status_code, first.id in response.text and response.is_success))
    assert outcome in row["outcome"], (
        f"The first job is {first.id}. Then came {response.status_code} {response.text}"
    )
    if outcome == "new job":
        result = Job(sender, response.json()["jobId"], second).ends("succeeded").one("result")
        assert (result["user_id"], result["mastery_score"]) == (sender.user, 22)
    else:
        learner.settle()
        assert _creations(learner) == {"job": 1, "snapshot": 1, ENQUEUE: 1}
        assert len(first.calls()) == 1
    assert first.one("result")["mastery_score"] == 11, "The first job's result was overwritten"


@clause("EV-IDEM-1")
def test_a_repeat_finds_its_own_job_among_others(learner: Learner) -> None:
    """Each user and each key has a neighbour on either side, and one whose name begins with its own."""
    endings = ("a", "b", "bb")
    learners = [learner.other(learner.user + ending) for ending in endings]
    jobs = [each.submit(submissionId=f"sub-{ending}") for each in learners for ending in endings]
    found = [json_of(job.learner.post(job.draft), 200).get("jobId") for job in jobs]
    assert found == [job.id for job in jobs], "A repeat got another submission's job"


@clause("EV-IDEM-7")
def test_a_derived_key_follows_the_formula(learner: Learner) -> None:
    """Another formula would make each submission from before an upgrade look new."""
    job = learner.submit(sessionId="s1", answerId="a1", knowledgeItemId=learner.add_item().id)
    fields = (
        "sessionId",
        "answerId",
        "knowledgeItemId",
        "knowledgeItemTitle",
        "knowledgeItemContent",
        "userExplanation",
    )
    digest = canonical_hash([1, learner.user, *(job.draft.body[field] for field in fields)])
    assert job.row["idempotency_key"] == f"feynman:{digest}"


@clause("EV-IDEM-4")
@matrix(__file__, "idempotency/simultaneous")
def test_simultaneous_duplicates_make_one_job(learner: Learner, row: Row) -> None:
    draft, count = learner.draft(**row["fields"]), row["requests"]
    credentials, start = learner.stack.credentials(learner.user), Barrier(count)

    def post(_: int) -> httpx.Response:
        start.wait()
        return learner.post(draft, credentials)

    with ThreadPoolExecutor(count) as pool:
        responses = list(pool.map(post, range(count)))
    statuses = sorted(response.status_code for response in responses)
    assert statuses == [200] * (count - 1) + [201], f"The answers are {statuses}"
    assert len({json_of(response, response.status_code, "jobId")["jobId"] for response in responses}) == 1
    assert _creations(learner) == {"job": 1, "snapshot": 1, ENQUEUE: 1}


@clause("EV-IDEM-5")
def test_the_key_is_the_submission_id_with_a_prefix(learner: Learner) -> None:
    assert learner.submit(submissionId="sub-1").row["idempotency_key"] == "feynman:sub-1"
    derived = learner.submit()
    assert (
        derived.row["idempotency_key"] == f"feynman:{derived.one('snapshot')['content'].get('submissionId')}"
    )


@clause("EV-IDEM-5")
def test_a_derived_key_is_stable_and_holds_no_text(lab: Lab, learner: Learner, second_stack: Stack) -> None:
    first = learner.send(learner.draft().extended({"userExplanation": "叶子像厨房。" * 1000}))
    wait_for_next_second(learner.stack)
    second = Learner(lab, second_stack, learner.user).send(first.draft)
    key = first.row["idempotency_key"]
    assert key == second.row["idempotency_key"], "The same request has another key a second later"
    assert first.draft.token not in key


@clause("EV-IDEM-6")
def test_a_repeat_of_a_unified_job_does_not_enter_legacy(waiting_learner: Learner, legacy_port: int) -> None:
    _assert_repeat_finds_the_job(waiting_learner, waiting_learner.through(legacy_port))


@clause("EV-IDEM-6")
def test_a_repeat_of_a_legacy_job_does_not_enter_unified(waiting_learner: Learner, legacy_port: int) -> None:
    _assert_repeat_finds_the_job(waiting_learner.through(legacy_port), waiting_learner)


def _assert_repeat_finds_the_job(before: Learner, after: Learner) -> None:
    job = before.submit(sessionId="s1", answerId="a1")
    assert json_of(after.post(job.draft), 200, "jobId")["jobId"] == job.id
    assert len(before.rows("job")) == 1


@matrix(__file__, "idempotency/across_a_switch")
def test_a_repeat_after_a_switch_finds_a_job_that_is(
    legacy_learner: Learner, unified_port: int, row: Row
) -> None:
    before, after = legacy_learner.through(unified_port), legacy_learner
    if row["made_by"] == "legacy":
        before, after = after, before
    replies = [Reply(**reply) for reply in row.get("replies", [])]
    with Gate() as gate:
        replies += [before.answer(gate)] if row.get("held") else []
        job = before.submit(*replies, **row.get("fields", {})).called(len(replies))
        if row["state"] == "cancelled":
            job.cancelled()
        if row["state"] != "running":
            job.ends(row["state"])
        calls = len(job.calls())
        response = after.post(job.draft)
        assert (response.status_code, job.id in response.text) == (200, True), (
            f"Expected 200 with the {row['state']} {row['made_by']} job for its repeat after a switch,"
            f" got {response.status_code} {response.text[:200]}"
        )
    job.ends("succeeded" if row["state"] == "running" else row["state"])
    after.settle()
    assert len(before.rows("job")) == 1, "The repeat made a second job"
    assert len(job.calls()) == calls, "The repeat was sent to the model"
