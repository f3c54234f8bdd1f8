"""Whatever is within the limits gets in, and a client that stalls does not keep its connection."""

import json
import select
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from feynman_engine.http.bodies import KnowledgeItemBody, SubmissionBody
from tests.engine.service import SUBMIT, Learner, explanation

pytestmark = pytest.mark.xdist_group("request-limits")

ITEMS = "/api/knowledge-items"
PATIENCE = 2
LIVENESS = b"GET /health/live HTTP/1.1\r\nHost: x\r\n\r\n"


def fullest(schema, character, definitions=None):
    """The value with every text and list as long as the schema allows."""
    definitions = definitions or schema.get("$defs")
    if "$ref" in schema:
        return fullest(definitions[schema["$ref"].rpartition("/")[2]], character, definitions)
    if "anyOf" in schema:
        return fullest(schema["anyOf"][0], character, definitions)
    if schema["type"] == "object":
        return {name: fullest(each, character, definitions) for name, each in schema["properties"].items()}
    if schema["type"] == "array":
        return [fullest(schema["items"], character, definitions)] * schema["maxItems"]
    return character * schema["maxLength"]


def post_escaped(learner, path, body):
    headers = {**learner.headers, "Content-Type": "application/json"}
    return learner.stack.http.post(path, content=json.dumps(body), headers=headers)


@pytest.mark.parametrize("body", [SubmissionBody, KnowledgeItemBody])
def test_the_longest_spelling_of_the_fullest_body_is_within_its_limit(body):
    schema = body.model_json_schema()
    structure = len(json.dumps(fullest(schema, ""), indent=8))
    characters = json.dumps(fullest(schema, "~")).count("~")

    assert structure * len(r"\u0061") + characters * len(r"\ud83c\udf3f") <= body.max_bytes


@pytest.mark.parametrize("character", ["叶", "🌿"])
def test_a_submission_at_every_limit_reaches_the_model_whole(learner, character):
    body = fullest(SubmissionBody.model_json_schema(), character) | {"knowledgeItemId": None}

    response = post_escaped(learner, SUBMIT, body)

    assert response.status_code == 201, response.text
    learner.wait_until(response.json()["jobId"], "succeeded")
    assert learner.stack.model.calls(body["knowledgeItemContent"])


def test_more_large_knowledge_items_than_may_be_read_at_once_are_all_stored(learner):
    body = fullest(KnowledgeItemBody.model_json_schema(), "🌿")
    del body["referenceMaterials"][2:]

    with ThreadPoolExecutor() as clients:
        responses = list(clients.map(lambda _: post_escaped(learner, ITEMS, body), range(3)))

    assert [response.status_code for response in responses] == [201] * 3
    assert responses[0].json()["content"] == body["content"]


@pytest.fixture(scope="module")
def hasty(engines):
    with engines.launch(env={"SLOW_CLIENT_SECONDS": str(PATIENCE)}, roles=["api"]) as service:
        yield service


def head(service, length, path=SUBMIT):
    token = Learner(service).headers["Authorization"]
    return (
        f"POST {path} HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\n"
        f"Content-Length: {length}\r\nAuthorization: {token}\r\n\r\n"
    ).encode()


def connect(service):
    return socket.create_connection(("127.0.0.1", service.port), timeout=60)


def statuses_until_closed(service, opening, drip):
    received, deadline = b"", time.monotonic() + 15 * PATIENCE
    with connect(service) as connection, suppress(ConnectionError):
        connection.sendall(opening)
        while True:
            assert time.monotonic() < deadline, f"Still open after {opening[:60]}"
            if not select.select([connection], [], [], 0.2)[0]:
                with suppress(ConnectionError):  # the answer may still be there to read
                    connection.sendall(drip)
            elif data := connection.recv(65536):
                received += data
            else:
                break
    return [int(answer[:3]) for answer in received.split(b"HTTP/1.1 ")[1:]]


def test_a_client_that_stalls_anywhere_in_a_request_is_hung_up_on(hasty):
    clients = {
        "silence": (b"", b"", []),
        "half a header": (LIVENESS[:30], b"", [408]),
        "a header a byte at a time": (LIVENESS[:-2] + b"X: ", b"x", [408]),
        "no body": (head(hasty, 1000), b"", [408]),
        "a body a byte at a time": (head(hasty, 1000), b" ", [408]),
        "a fast start": (head(hasty, 2**21) + b" " * 2**20, b" ", [408]),
        "the rest of a refused body": (head(hasty, 2**30), b" " * 4000, [413]),
        "blank lines after an answer": (LIVENESS, b"\r\n", [200]),
        "a slow second request": (LIVENESS + LIVENESS[:-2] + b"X: ", b"x", [200, 408]),
        "a header without end": (LIVENESS[:-2] + b"X: ", b"x" * 70_000, [431]),
    }

    with ThreadPoolExecutor(len(clients)) as pool:
        seen = {name: pool.submit(statuses_until_closed, hasty, *each[:2]) for name, each in clients.items()}

    assert {name: each.result() for name, each in seen.items()} == {n: e[2] for n, e in clients.items()}


def test_a_client_that_does_not_read_its_answer_is_hung_up_on(hasty):
    learner = Learner(hasty)
    item = {"knowledgeBaseId": "base", "title": "title", "content": "🌿" * 300_000}
    assert {learner.post(ITEMS, item).status_code for _ in range(10)} == {201}
    request = f"GET {ITEMS} HTTP/1.1\r\nHost: x\r\nAuthorization: {learner.headers['Authorization']}\r\n\r\n"

    def is_reset():
        try:
            connection.sendall(b"\r\n")
        except ConnectionError:
            return True

    with connect(hasty) as connection:
        connection.sendall(request.encode())
        select.select([connection], [], [], 60)

        assert hasty.wait(is_reset, "the hang-up")


def test_a_steady_upload_a_slow_answer_and_an_idle_connection_may_all_outlast_the_patience(hasty):
    body, padding, pieces = json.dumps(explanation()).encode(), b" " * 2000, 15
    with connect(hasty) as idle, connect(hasty) as waiting, connect(hasty) as steady:
        idle.sendall(LIVENESS)
        with hasty.db.connection.transaction():
            hasty.db.execute("lock table ai_job")
            waiting.sendall(head(hasty, len(body)) + body)
            steady.sendall(head(hasty, len(body) + pieces * len(padding)) + body)
            for _ in range(pieces):
                assert not select.select([waiting, steady], [], [], PATIENCE / 10)[0]
                steady.sendall(padding)

        assert [waiting.recv(12), steady.recv(12)] == [b"HTTP/1.1 201"] * 2
        assert idle.recv(65536).startswith(b"HTTP/1.1 200")
        idle.sendall(LIVENESS)
        assert idle.recv(12) == b"HTTP/1.1 200"
