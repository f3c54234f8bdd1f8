"""Declared requests, cookies and event streams, against a real service."""

import json
from dataclasses import replace

import pytest
from pydantic import ValidationError

from feynman_harness.errors import UsageError
from feynman_harness.scenario import client as client_module
from feynman_harness.scenario.case import Case, Response
from feynman_harness.scenario.client import Client
from feynman_harness.scenario.sources.declared import scenario_of
from feynman_harness.target.spec import Operation


def run(stack, *requests):
    scenario = scenario_of(
        Operation.model_validate({"name": "x", "given": requests[:-1], "request": requests[-1]})
    )
    client = Client(stack)
    return [client.send(case) for case in (*scenario.given, scenario.request)][-1]


def cookie_sent(client, user):
    return client.send(Case("", "GET", "/echo/", user=user)).json()["seen"]["headers"].get("cookie")


def test_each_user_and_each_fork_has_its_own_cookies(stack):
    client = Client(stack)
    client.send(Case("", "GET", "/echo/?sid=ann", user="ann"))
    fork = client.fork()
    fork.send(Case("", "GET", "/echo/?more=1", user="ann"))

    assert cookie_sent(fork, "ann") == "sid=ann; more=1"
    assert (cookie_sent(client, "ann"), cookie_sent(client, "bob")) == ("sid=ann", None)
    assert "cookie" not in stack.http.get("/echo/").json()["seen"]["headers"]


def test_a_declared_request_is_sent_as_written(stack):
    request = {
        "method": "POST",
        "path": "/echo/?token=t",
        "headers": {"Authorization": "Bearer x"},
        "body": "{id}",
    }

    seen = run(stack, request).json()["seen"]

    assert (seen["path"], seen["headers"]["authorization"], seen["body"]) == (
        "/echo/?token=t",
        "Bearer x",
        "{id}",
    )


def test_a_captured_value_is_encoded_as_its_place_demands(stack):
    given = {"path": "/echo/?sid=s1", "capture": {"n": "$.id", "odd": "odd", "sid": "cookie:sid"}}
    body = {"n": "{n}", "text": "no. {n} {odd} {{n}}"}

    request = {"method": "PUT", "path": "/echo/{odd}?n={n}", "headers": {"x-s": "{sid}"}, "json": body}
    seen = run(stack, given, request).json()["seen"]

    assert (seen["path"], seen["headers"]["x-s"]) == ("/echo/a%2Fb%20%22c%22%26d?n=7", "s1")
    assert json.loads(seen["body"]) == {"n": 7, "text": 'no. 7 a/b "c"&d {n}'}


def test_a_captured_url_goes_to_the_service_whatever_its_host(stack):
    given = {"path": "/echo/", "capture": {"url": "header:Location", "n": r"regex:/echo/(\d+)"}}

    assert run(stack, given, {"path": "{url}/pay/{n}"}).json()["seen"]["path"] == "/echo/7/pay/7"


def test_forms_and_uploads_with_a_hidden_field(stack):
    page = {"path": "/form", "capture": {"csrf": "field:authenticity_token"}}
    sign_in = {"authenticity_token": "{csrf}", "name": "ann", "password": "Seeded+Pass/1!"}
    note = {"authenticity_token": "{csrf}", "text": 1, "file": {"filename": "a.bin", "base64": "/wA="}}

    shown = run(
        stack,
        page,
        {"method": "POST", "path": "/login", "form": sign_in},
        page,
        {"method": "POST", "path": "/notes", "multipart": note, "capture": {"url": "header:location"}},
        {"path": "{url}"},
    )

    assert shown.json() == ["ann", "1ff00"]


def test_a_capture_that_finds_nothing_is_named(stack):
    with pytest.raises(UsageError, match=r"needs \{n\}, and its `capture` found nothing"):
        run(stack, {"path": "/echo/", "capture": {"n": "nope"}}, {"path": "/echo/{n}"})


@pytest.mark.parametrize(
    ("capture", "request_", "message"),
    [
        ({"order": "id"}, {"path": "/{oder}"}, "unknown placeholder {oder}. Did you mean"),
        ({"order": "a b"}, {"path": "/"}, "must be a path into the JSON answer"),
        ({"order": "regex:("}, {"path": "/"}, "is not a regular expression"),
        ({}, {"path": "{order}"}, "begins with one '/'"),
        ({}, {"path": "/", "form": {}, "json": 1}, "set json or form, not both"),
    ],
)
def test_a_mistake_in_an_operation(capture, request_, message):
    with pytest.raises(ValidationError, match=message):
        Operation.model_validate(
            {"name": "x", "given": [{"path": "/", "capture": capture}], "request": request_}
        )


def test_two_operations_share_a_name_only_with_the_request_that_captured_it():
    def operation(path):
        given = [{"path": path, "capture": {"id": "id"}}]
        return scenario_of(
            Operation.model_validate({"name": "x", "given": given, "request": {"path": "/{id}"}})
        )

    assert operation("/a").given == operation("/a").given
    assert operation("/a").request.placeholders != operation("/b").request.placeholders


def test_a_csrf_header_echoes_the_cookie_that_chrome_left_out(stack):
    client = Client(stack)
    client.send(Case("", "GET", "/echo/?XSRF-TOKEN=fresh", is_declared=True))

    case = Case(
        "", "POST", "/echo/", {"origin": "https://shop.example"}, credentials={"x-xsrf-token": "stale"}
    )
    headers = client.send(replace(case, origin="https://shop.example")).json()["seen"]["headers"]

    assert (headers["x-xsrf-token"], headers["origin"]) == ("fresh", stack.url)


@pytest.mark.parametrize(
    ("method", "ping", "is_open"), [("POST", 0, False), ("GET", 0.05, True), ("GET", 600, True)]
)
def test_a_stream_that_never_ends_is_cut_and_says_so(stack, monkeypatch, method, ping, is_open):
    monkeypatch.setattr(client_module, "SUBSCRIPTION_SECONDS", 1)

    events = Response.of(Client(stack).send(Case("", method, f"/events?ping={ping}"))).body

    assert [event["event"] for event in events] == ["message"] + ["(still open)"] * is_open
