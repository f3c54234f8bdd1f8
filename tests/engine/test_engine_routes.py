"""The routes that M-AI-05 does not freeze, and the edges of those that it does."""

import json
import socket
from uuid import uuid4

import pytest

from feynman_engine.http.bodies import SubmissionBody
from feynman_engine.http.envelope import MAX_BODY_BYTES
from feynman_harness.channels.http.model import Reply
from feynman_harness.channels.http.server import Gate
from tests.engine.service import EVALUATION, GOOD, SUBMIT, Learner, explanation

ITEMS = "/api/knowledge-items"
REFUSED = Reply(status=401)


def knowledge(**fields):
    return {
        "knowledgeBaseId": "biology",
        "title": "Photosynthesis",
        "content": "Light becomes sugar.",
        **fields,
    }


def walk(learner, path, between=lambda: None, **params):
    pages = [learner.get(path, **params).json()]
    while cursor := pages[-1]["nextCursor"]:
        between()
        pages.append(learner.get(path, cursor=cursor, **params).json())
    return [page["items"] for page in pages]


def post_bytes(learner, content, kind="application/json"):
    return learner.stack.http.post(SUBMIT, content=content, headers={**learner.headers, "Content-Type": kind})


def test_pages_run_newest_first_and_new_rows_do_not_shift_them(learner):
    ids = [learner.post(ITEMS, knowledge()).json()["id"] for _ in range(6)]

    pages = walk(learner, ITEMS, lambda: learner.post(ITEMS, knowledge()), limit=2)

    assert [[item["id"] for item in page] for page in pages] == [ids[:3:-1], ids[3:1:-1], ids[1::-1]]


def test_rows_of_one_moment_are_each_listed_once(service, learner):
    ids = [learner.post(ITEMS, knowledge()).json()["id"] for _ in range(5)]
    service.db.execute("update knowledge_item set created_at = now() where user_id = %s", [learner.user])

    assert sorted(item["id"] for page in walk(learner, ITEMS, limit=2) for item in page) == sorted(ids)


def test_the_products_of_a_job_are_listed_in_order_and_only_to_their_owner(service, learner):
    weaknesses = [f"gap {number}" for number in range(7)]
    learner.wait_until(learner.submit(Reply({**EVALUATION, "weaknesses": weaknesses})), "succeeded")
    service.wait(lambda: learner.get("/api/review-cards").json()["items"], "the cards")

    focus = [item["title"] for page in walk(learner, "/api/focus-items", limit=3) for item in page]

    assert focus == weaknesses[::-1]
    cards = [[card["frontText"][-1] for card in page] for page in walk(learner, "/api/review-cards", limit=2)]
    assert cards == [["2", "1"], ["0"]]
    for path in ("/api/focus-items", "/api/review-cards", "/api/ai-analysis"):
        assert walk(Learner(service, role="admin"), path) == [[]]


def test_jobs_are_filtered_by_status_and_by_either_spelling(learner):
    done, failed = learner.submit(), learner.submit(REFUSED)
    learner.wait_until(done, "succeeded")
    learner.wait_until(failed, "failed")

    def listed(**params):
        return [job["jobId"] for job in learner.get("/api/ai-analysis", **params).json()["items"]]

    assert listed(status="failed") == [failed]
    assert listed(jobType="feynman-evaluation") == listed(jobType="feynman_evaluation") == [failed, done]
    assert listed(jobType="active_recall") == []


@pytest.mark.parametrize(
    "query", [{"limit": 0}, {"limit": 101}, {"cursor": "x"}, {"cursor": "1_\0"}, {"cursor": "9" * 30 + "_a"}]
)
def test_a_wrong_page_is_refused_by_name(learner, query):
    response = learner.get("/api/focus-items", **query)

    assert response.status_code == 400
    assert response.json()["message"].startswith(f"{next(iter(query))}: ")


def test_the_model_gets_the_summary_of_a_material_and_never_its_text(service, learner):
    material = {"title": "Chapter 3", "summary": uuid4().hex, "content": uuid4().hex}
    item = learner.post(ITEMS, knowledge(referenceMaterials=[material])).json()

    learner.wait_until(learner.submit(knowledgeItemId=item["id"]), "succeeded")

    assert walk(learner, ITEMS) == [[item]]
    assert walk(Learner(service), ITEMS) == [[]]
    assert len(service.model.calls(material["summary"])) == 1
    assert service.model.calls(material["content"]) == []


def test_a_bad_material_is_named_and_stores_nothing(learner):
    materials = [{"title": "a", "summary": "b"}, {"title": "a", "summary": "\0"}]

    response = learner.post(ITEMS, knowledge(referenceMaterials=materials))

    assert response.status_code == 400
    assert response.json()["message"].startswith("referenceMaterials.1.summary: ")
    assert walk(learner, ITEMS) == [[]]


def test_cancelling_aborts_the_model_call(service, learner):
    with Gate() as gate:
        job_id, call = learner.submit_held(gate)

        answers = [learner.post(f"/api/ai-analysis/{job_id}/cancel") for _ in range(2)]

        service.wait(lambda: call.aborted, "the engine to hang up")
    assert [(a.status_code, a.json()["lifecycleStatus"]) for a in answers] == [(200, "cancelled")] * 2
    usage = "select outcome from usage_log where job_id = %s"
    assert service.wait(lambda: service.db.value(usage, [job_id]), "the usage row") == "cancelled"


def test_a_job_retried_while_its_cancelled_call_is_open_runs_afresh(service, learner):
    with Gate() as gate:
        job_id, call = learner.submit_held(gate, Reply({**EVALUATION, "score": 5}))
        learner.post(f"/api/ai-analysis/{job_id}/cancel")

        assert learner.post(f"/api/ai-analysis/{job_id}/retry").status_code == 200

        job = learner.wait_until(job_id, "succeeded")
        service.wait(lambda: call.aborted, "the engine to hang up")
    assert (job["result"]["score"], job["attemptCount"], job["errorCode"]) == (5, 1, None)


def test_an_admin_may_cancel_and_retry_but_not_read_and_a_stranger_may_do_nothing(service, learner):
    admin, stranger = Learner(service, role="admin"), Learner(service, role="teacher")
    with Gate() as gate:
        job_id, _ = learner.submit_held(gate, GOOD)
        path = f"/api/ai-analysis/{job_id}"

        for action in ("cancel", "retry"):
            assert stranger.post(f"{path}/{action}").status_code == 404
            assert admin.post(f"{path}/{action}").status_code == 200

    learner.wait_until(job_id, "succeeded")
    assert admin.get(path).status_code == 404
    assert [learner.post(f"{path}/{action}").status_code for action in ("cancel", "retry")] == [409, 409]


def test_a_body_with_a_byte_order_mark_and_crlf_is_the_same_submission(learner):
    body = explanation("叶子像厨房 🌿")
    saved = "\ufeff" + json.dumps(body, indent=2, ensure_ascii=False).replace("\n", "\r\n") + "\r\n"

    first, second = (
        learner.post(SUBMIT, body),
        post_bytes(learner, saved.encode(), "Application/JSON; charset=UTF-8"),
    )

    assert (second.status_code, second.json()["jobId"]) == (200, first.json()["jobId"])


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b"", "body: must be a JSON object"),
        (b"[]", "body: must be a JSON object"),
        (b'{"a": 1,}', "body: not valid JSON"),
        ('{"a": "光合作用"}'.encode("gbk"), "body: must be UTF-8"),
        (b'{"answerId": ' + b"9" * 5000 + b"}", "body"),
        (b'{"a": "]]]", "notes": ' + b"[" * 33, "notes: nested deeper than 32"),
        (b"[" * MAX_BODY_BYTES, "body: nested deeper than 32"),
        (b"[" + b"0," * (MAX_BODY_BYTES + 1) + b"0]", "strings, brackets and commas"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_body_is_refused_with_its_cause(learner, content, says):
    response = post_bytes(learner, content)

    assert response.status_code == 400
    assert says in response.json()["message"]


def test_brackets_in_a_text_are_not_nesting(learner):
    assert learner.post(SUBMIT, explanation('\\"' + "[{" * 500)).status_code == 201


def test_the_token_is_judged_before_the_body(service):
    response = service.http.post(SUBMIT, content=b"{", headers={"Content-Type": "application/json"})

    assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_an_endless_body_is_refused_while_it_is_still_being_sent(service, learner):
    head = f"POST {SUBMIT} HTTP/1.1\r\nHost: x\r\nAuthorization: {learner.headers['Authorization']}\r\n"
    chunk = b"%x\r\n%s\r\n" % (SubmissionBody.max_bytes + 1, b" " * (SubmissionBody.max_bytes + 1))
    with socket.create_connection(("127.0.0.1", service.port), timeout=60) as connection:
        connection.sendall(f"{head}Transfer-Encoding: chunked\r\n\r\n".encode() + chunk)

        assert connection.recv(12) == b"HTTP/1.1 413"


def test_an_id_that_postgresql_cannot_hold_is_unknown(learner):
    assert learner.get("/api/ai-analysis/%00/status").status_code == 404


def test_the_openapi_document_marks_what_needs_a_token_and_has_no_422(service):
    paths = service.http.get("/openapi.json").json()["paths"]

    assert SUBMIT in paths
    for path, operations in paths.items():
        for method, operation in operations.items():
            assert "422" not in operation["responses"]
            refused = service.http.request(method, path).status_code == 401
            assert refused == ("security" in operation), path
