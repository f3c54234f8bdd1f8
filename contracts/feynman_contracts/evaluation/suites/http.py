"""M-AI-05 §14: the entry point, and what it refuses."""

import base64
import http.client
import json
from contextlib import closing
from dataclasses import replace

import httpx

from feynman_harness.api import Lab, NotSupported, Reply, Row, Stack, clause, matrix

from ..client import STATUS_PATH, SUBMIT_PATH, Learner, json_of
from ..probes import refusing

EXTENSION = {"engineMode": "unified", "lifecycleStatus": "queued"}


def _post(learner: Learner, row: Row) -> httpx.Response:
    long_texts = {field: text * times for field, (text, times) in row.get("repeat", {}).items()}
    body = learner.draft(**row.get("set", {}), **long_texts).body
    body.pop(row.get("omit", ""), None)
    text = json.dumps(body, ensure_ascii=False)
    if depth := row.get("nesting"):
        text = text.replace('"userExplanation": ', f'"userExplanation": {"[" * depth}{"]" * depth}, "x": ')
    return learner.request("POST", SUBMIT_PATH, content=row.get("raw", text))


@matrix(__file__, "http/accepted")
def test_a_valid_submission_is_queued(row_learner: Learner, row: Row) -> None:
    receipt = json_of(_post(row_learner, row), 201, "jobId", "status")
    assert receipt["status"] == "queued", f"A new job is reported as {receipt['status']}"
    assert [job["id"] for job in row_learner.rows("job")] == [receipt["jobId"]]
    assert {key: receipt.get(key, value) for key, value in EXTENSION.items()} == EXTENSION
    assert sorted(receipt) == row.get("exactly", sorted(receipt))


@matrix(__file__, "http/refused")
def test_bad_input_is_refused_and_writes_nothing(row_learner: Learner, row: Row) -> None:
    response = _post(row_learner, row)
    if "statuses" in row:
        assert response.status_code in row["statuses"], f"The answer is {response.status_code}"
    else:
        assert row.get("names", "") in str(json_of(response, 400, "message", "error")["message"])
    assert row_learner.rows("job") == [], "A refused request left a job"


@clause("EV-HTTP-7")
def test_a_body_over_five_mebibytes_is_refused_before_it_is_sent(learner: Learner, stack: Stack) -> None:
    connection = http.client.HTTPConnection("127.0.0.1", stack.port, timeout=stack.target.patience_seconds)
    headers = {"Content-Type": "application/json", "Content-Length": str(5 * 2**20 + 1)}
    with closing(connection):
        connection.request("POST", SUBMIT_PATH, b"{", headers | stack.credentials(learner.user))
        try:
            response = connection.getresponse()
        except TimeoutError:
            raise AssertionError("The service waits for a body that it must refuse") from None
        assert response.status == 413
        assert {"message", "error"} <= json.load(response).keys()


def _bad_credentials(learner: Learner, row: Row) -> dict[str, str]:
    stack = learner.stack
    if row["token"] == "none":
        return {}
    token = stack.token(learner.user, **row.get("claims", {}))
    signed_part, _, signature = token.rpartition(".")
    no_algorithm = base64.urlsafe_b64encode(b'{"alg":"none","typ":"JWT"}').decode().rstrip("=")
    tokens = {
        "signed": token,
        "garbage": "not-a-token",
        "forged": f"{signed_part}.{signature[8:16]}{signature[:8]}{signature[16:]}",
        "unsigned": f"{no_algorithm}.{signed_part.partition('.')[2]}.",
    }
    return {stack.target.auth.header: stack.target.auth.prefix + tokens[row["token"]]}


@matrix(__file__, "http/unauthenticated")
def test_a_request_without_a_valid_token_gets_401(learner: Learner, row: Row) -> None:
    job = learner.submit()
    credentials = _bad_credentials(learner, row)
    json_of(learner.post(learner.draft(), credentials), 401, "message", "error")
    json_of(learner.request("GET", job.path(STATUS_PATH), credentials), 401, "message", "error")
    assert len(learner.rows("job")) == 1


@matrix(__file__, "http/owner_only")
def test_another_users_job_looks_like_an_unknown_one(row_learner: Learner, row: Row) -> None:
    job = row_learner.evaluate()
    unknown = replace(job, id=job.id[:-6] + ("111111" if job.id.endswith("000000") else "000000"))
    stranger = row_learner.other()
    assert job.public_status() == "completed"
    if (own := row_learner.request("GET", job.path(row["path"])).status_code) != 200:
        raise NotSupported(
            f"The owner gets {own} from {row['path']}, so a stranger's 404 would prove nothing."
        )
    theirs, nobodys = (stranger.request("GET", asked.path(row["path"])) for asked in (job, unknown))
    assert (theirs.status_code, nobodys.status_code) == (404, 404), f"A stranger gets {theirs.status_code}"
    assert row_learner.summary_token not in theirs.text


@clause("EV-HTTP-4")
@matrix(__file__, "http/creation_failure")
def test_a_failed_creation_gets_500_and_leaves_nothing(learner: Learner, row: Row) -> None:
    draft = learner.draft()
    with refusing(learner.stack, row["refuses"]):
        response = learner.post(draft)
    assert learner.rows("job") == [], "A job was left behind, or the request fell back to Legacy"
    json_of(response, 500, "message", "errorCode")
    job = learner.send(draft).ends("succeeded")
    assert len(job.calls()) == 1


@clause("EV-HTTP-9")
def test_the_result_route_has_the_validated_output(learner: Learner) -> None:
    job = learner.evaluate(learner.answer(unknownKey=1))
    assert (
        json_of(learner.request("GET", job.path("/api/ai-analysis/$id")), 200)["result"] == learner.output()
    )


@clause("EV-HTTP-9")
def test_the_result_route_has_only_that_of_a_job_that_succeeded(learner: Learner) -> None:
    """Legacy stores its result before it succeeds, so a job that is cancelled in between has one."""
    scores = (11, 22, 33)
    jobs = [learner.evaluate(learner.answer(score=score)) for score in scores]
    cancel = "update job set lifecycle_status = 'cancelled', status = 'failed' where id = %s"
    learner.stack.db.execute(cancel, [jobs[0].id])
    results = [
        json_of(learner.request("GET", job.path("/api/ai-analysis/$id")), 200)["result"] for job in jobs
    ]
    assert [result and result["score"] for result in results] == [None, *scores[1:]]


@clause("EV-HTTP-9")
@matrix(__file__, "http/lists")
def test_a_list_has_each_of_the_callers_rows_once(learner: Learner, row: Row) -> None:
    for weakness in "甲乙丙":
        learner.evaluate(learner.answer(weaknesses=[weakness]))
    expected = [record["id"] for record in learner.settled_rows(row["relation"], 3)]
    first = json_of(learner.request("GET", row["path"], params={"limit": 2}), 200, "items", "nextCursor")
    last = json_of(
        learner.request("GET", row["path"], params={"limit": 2, "cursor": first["nextCursor"]}), 200
    )
    assert sorted(item[row["key"]] for item in first["items"] + last["items"]) == sorted(expected)
    assert last["nextCursor"] is None


@clause("EV-HTTP-9")
def test_jobs_are_listed_by_status(learner: Learner) -> None:
    jobs = {"completed": learner.evaluate(), "failed": learner.submit(Reply(status=400)).ends("failed")}
    for status, job in jobs.items():
        page = json_of(learner.request("GET", "/api/ai-analysis", params={"status": status}), 200)
        assert [item["jobId"] for item in page["items"]] == [job.id]


@clause("EV-HTTP-10")
def test_the_rate_limit_is_for_each_user(lab: Lab, strict_stack: Stack) -> None:
    learner = Learner(lab, strict_stack)
    for _ in range(3):
        learner.submit()
    refused = learner.post(learner.draft())
    json_of(refused, 429, "message", "error")
    assert int(refused.headers.get("Retry-After", 0)) > 0
    assert len(learner.rows("job")) == 3
    learner.other().submit()
