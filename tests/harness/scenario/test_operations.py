"""Operations derived from a replay, the doubts about that replay, and a request's twins."""

import json
import uuid
from dataclasses import replace

import pytest

from feynman_harness.scenario.case import Case, Response
from feynman_harness.scenario.operations import derive
from feynman_harness.scenario.scenario import Replayed
from feynman_harness.scenario.twins import candidates

ID = "7d1c5a52-3b0e-4c57-9a41-0f6f2e8b9c10"


def step(line, body=None, answer=None, *writes, status=200, recorded=200, headers=None, **case):
    method, path = line.split()
    content = json.dumps(body).encode() if body else b""
    was = Response(recorded, answer, headers or {}) if recorded else Response()
    now = Response(status, answer, headers or {})
    return Replayed(Case("", method, path, body=content, recorded=was, **case), status, writes, now)


def derived(*steps):
    return derive([replace(one, case=replace(one.case, source=str(n))) for n, one in enumerate(steps)])


def givens(*steps):
    return {one.name: [int(case.source) for case in one.given] for one in derived(*steps).scenarios}


def insert(table):
    return f"insert into {table} (a) values (?)"


def update(table):
    return f"update {table} set a = ? where id = ?"


@pytest.mark.parametrize("recorded", [200, None])
def test_given_is_what_a_request_needs_and_no_more(recorded):
    assert givens(
        step("POST /users", {"n": 1}, {"id": 1}, insert("users"), recorded=recorded),
        step("POST /users", {"n": 2}, {"id": 2}, insert("users"), recorded=recorded),
        step("POST /orders", {"user_id": 2}, {"id": ID}, insert("orders"), recorded=recorded),
        step(f"GET /orders/{ID}", None, {"id": ID}, recorded=recorded),
        step(
            "POST /payments", {"for": f"order:{ID}", "cents": 1}, None, insert("payments"), recorded=recorded
        ),
    ) == {"POST /users": [], "POST /orders": [1], "POST /payments": [1, 2]}


def test_a_name_that_the_client_chose_is_followed_through_a_rename():
    assert givens(
        step("POST /models/create", {"name": "m", "colour": "red"}, None, insert("models")),
        step("POST /paints", {"colour": "red"}, None, insert("paints")),
        step("POST /models/rename", {"name": "m", "new_name": "big"}, None, update("models")),
        step("DELETE /models/big", None, None, "delete from models"),
    ) == {
        "POST /models/create": [],
        "POST /paints": [],
        "POST /models/rename": [0],
        "DELETE /models/{name}": [0, 2],
    }


def test_a_shared_word_or_an_api_version_is_no_need():
    assert givens(
        step("POST /api/2.0/tags", {"key": "owner", "value": "ann"}, None, insert("tags")),
        step("GET /api/2.0/tags", None, {"key": "owner"}),
        step("POST /api/2.0/runs", {"user_id": "ann", "note": "owner"}, None, insert("runs")),
    ) == {"POST /api/2.0/tags": [], "POST /api/2.0/runs": []}


def test_a_serial_id_that_no_answer_gave_needs_the_rows_before_it():
    notes = [step("POST /notes", {"n": n}, None, insert("app_note")) for n in range(3)]
    accounts = [step("POST /accounts", None, {"id": n}, insert("accounts")) for n in (1, 2, 3)]

    assert givens(*notes, step("DELETE /notes/2", None, None, "delete from app_note"))[
        "DELETE /notes/{id}"
    ] == [0, 1]
    assert givens(*accounts, step("POST /pay", {"from": 1, "to": 2}, None, update("accounts")))[
        "POST /pay"
    ] == [0, 1]


def test_an_id_that_only_a_list_showed_needs_the_list_and_its_maker():
    assert givens(
        step("POST /notes", {"text": "buy tea"}, None, insert("notes")),
        step("GET /notes", None, [{"id": ID, "text": "buy tea"}]),
        step(f"DELETE /notes/{ID}", None, None, "delete from notes"),
    )["DELETE /notes/{id}"] == [0, 1]


def test_a_version_comes_from_the_same_thing():
    assert givens(
        step("POST /docs", None, {"id": "doc-a1", "version": 1}, insert("docs")),
        step("POST /docs", None, {"id": "doc-b2", "version": 1}, insert("docs")),
        step("PUT /docs/doc-a1", {"version": 1}, None, update("docs")),
    )["PUT /docs/{id}"] == [0]


@pytest.mark.parametrize("is_rolling", [False, True])
def test_a_session_needs_its_sign_in_and_that_its_sign_up(is_rolling):
    cookie = {"set-cookie": "sid=a1b2c3d4"}
    renewed = cookie if is_rolling else None

    assert givens(
        step("POST /users", {"email": "a@b.test", "password": "pw"}, None, insert("users")),
        step("POST /login", {"email": "a@b.test", "password": "pw"}, None, headers=cookie),
        step("POST /login", {"email": "c@d.test", "password": "pw"}, None, headers=cookie, user="other"),
        step("GET /home", headers=renewed),
        step("POST /likes", None, None, insert("likes"), headers=renewed),
        step("POST /notes", None, None, insert("notes"), headers=renewed),
    )["POST /notes"] == [0, 1]


def test_a_token_needs_the_request_that_issued_it():
    assert givens(
        step("POST /token", None, {"access_token": "abc"}),
        step("POST /notes", None, None, insert("notes"), credentials={"authorization": "Bearer abc"}),
    ) == {"POST /notes": [0]}


@pytest.mark.parametrize(
    ("steps", "names"),
    [
        ([step(f"PUT /items/{w}", None, None, insert("items")) for w in ("tea", "cup", "7")], ["PUT /items/{name}"]),
        ([step(f"POST /stock/{w}/take", None, None, update("t")) for w in ("tea", "cup")], ["POST /stock/{name}/take"]),
        (
            [step(f"POST /orders/1/{w}", None, None, update("orders")) for w in ("dispatch", "scrap")],
            ["POST /orders/{id}/dispatch", "POST /orders/{id}/scrap"],
        ),
        (
            [step(f"POST /runs/{w}", None, None, update("runs")) for w in ("delete", "restore")],
            ["POST /runs/delete", "POST /runs/restore"],
        ),
        (
            [step("POST /graphql", {"query": f"mutation M {{ {w}(id: 1) }}"}, None, update("t")) for w in ("a", "b")],
            ["POST /graphql a", "POST /graphql b"],
        ),
        ([step("POST /", {"jsonrpc": "2.0", "method": "a.b"}, None, update("t"))], ["POST / a.b"]),
        (
            [step("POST /do", None, None, *writes)
             for writes in ([insert("a")], [insert("a"), update("b")], ["call f()"])],
            ["POST /do", "POST /do (update b)", "POST /do (call f())"],
        ),
        (
            [step("POST /do", {"v": w}, None, f"update t set a = '{w}'", "insert into u values (?), (null)"[:n])
             for w, n in (("tea", 24), ("cup", 99))],
            ["POST /do"],
        ),
        ([step("GET /confirm", None, None, update("users")), step("GET /users")], ["GET /confirm"]),
    ],
)  # fmt: skip
def test_kinds_and_their_names(steps, names):
    assert list(givens(*steps)) == names


def test_the_example_of_a_kind_is_one_that_repeats_a_statement():
    [scenario] = derived(
        step("POST /orders", None, None, insert("lines")),
        step("GET /orders"),
        step("POST /orders", None, None, insert("lines"), insert("lines")),
    ).scenarios

    assert (scenario.request.source, [other.request.source for other in scenario.others]) == ("2", ["0"])
    assert [case.source for case in scenario.earlier] == ["0"]


def test_what_is_left_out_is_listed():
    result = derived(
        step("POST /a", None, None, insert("a")),
        step("GET /a", None, [{"event": "(still open)", "data": ""}]),
        step("POST /search"),
        step("POST /b", status=422, recorded=422),
    )

    assert result.doubts == ()
    assert result.left_out == (
        "Reads (1): GET /a.",
        "Refused requests, on routes that have no operation (1): POST /b.",
        "Requests that wrote nothing (1): POST /search.",
        "The stream of GET /a fell silent and did not end, so later events were not seen.",
    )


@pytest.mark.parametrize(
    ("was", "now", "got"),
    [
        (Response(201), Response(404), "404"),
        (Response(201), Response(), "no answer"),
        (Response(200, {"data": {"a": 1}}), Response(200, {"errors": [{}]}), "200 with an error"),
        (Response(303), Response(200), "200, not 303"),
        (Response(200), Response(302), "302, not 200"),
        (
            Response(302, "", {"location": "/a"}),
            Response(302, "", {"location": "/login?next=/a"}),
            "a redirect to",
        ),
    ],
)
def test_one_request_that_succeeded_only_when_recorded_is_a_doubt(was, now, got):
    fine = [step("POST /a", None, None, insert("a"))] * 9

    [doubt] = derived(*fine, Replayed(Case("", "POST", "/b", recorded=was), now.status, (), now)).doubts

    assert f"9 (POST /b) got {got}" in doubt


@pytest.mark.parametrize(
    ("lines", "refused", "doubt"),
    [
        (["POST /a"], 2, "2 of 3 requests were refused"),
        (["POST /a"], 1, ""),
        (["GET /a"] * 3, 1, "All writing"),
    ],
)
def test_with_no_status_recorded_most_must_succeed(lines, refused, doubt):
    steps = [step(line, recorded=None) for line in lines] + [
        step("POST /a", status=400, recorded=None)
    ] * refused

    assert [doubt in one for one in derived(*steps).doubts] == [True] * bool(doubt)


@pytest.mark.parametrize(
    ("origin", "status", "is_foreign"),
    [
        ("https://stats.example", 403, True),
        ("https://log.shop.example", 404, True),
        ("https://api.shop.example", 401, False),
    ],
)
def test_another_hosts_requests_are_left_out_and_no_doubt(origin, status, is_foreign):
    own = step("POST /a", None, None, insert("a"), origin="https://shop.example")

    result = derived(own, step("POST /collect", status=status, origin=origin))

    assert (origin in "".join(result.left_out), not result.doubts) == (is_foreign, is_foreign)


def test_twins_change_the_likeliest_key_first_and_keep_its_form():
    body = {
        "note": "hi",
        "email": "ann@example.com",
        "cart": "c-100200",
        "password": "pw",
        "cents": 5,
        "id": ID,
    }
    case = Case("", "POST", "/pay", {"idempotency-key": "k9", "accept": "*/*"}, json.dumps(body).encode())

    twins = dict(candidates(replace(case, carried=frozenset({"c-100200"}))))

    assert list(twins) == ["idempotency-key", "id", "email", "note", "every text field"]
    assert twins["idempotency-key"].headers == {"idempotency-key": "k1", "accept": "*/*"}
    changed = json.loads(twins["every text field"].body)
    assert {key for key in body if changed[key] != body[key]} == {"id", "email", "note"}
    assert (uuid.UUID(changed["id"]).version, changed["email"]) == (4, "ano@example.com")
