"""A value that one answer gave is carried into later requests, wherever it stands in either."""

import base64
import json
from urllib.parse import quote

import pytest

from feynman_harness.scenario.carry import Carrier
from feynman_harness.scenario.case import Case, Response

OLD, NEW = "7d1c5a52-3b0e-4c57-9a41-0f6f2e8b9c10", "0b9e8d7c-1111-4222-8333-a4b5c6d7e8f9"
FORM = {"content-type": "application/x-www-form-urlencoded"}
MULTIPART = {"content-type": "multipart/form-data; boundary=b"}


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def body(value):
    return Response(200, value)


def header(name, value):
    return Response(200, "", {name: value})


def post(value, path="/x"):
    return Case("", "POST", path, body=(value if isinstance(value, str) else json.dumps(value)).encode())


ANSWERS = {
    "a JSON member": lambda v: body({"data": [{"thing": v}]}),
    "a JSON key": lambda v: body({v: {"n": 1}}),
    "JSON in a string": lambda v: body({"payload": json.dumps({"ref": v})}),
    "plain text": body,
    "a sentence": lambda v: body({"message": f"Created {v} just now."}),
    "a longer word": lambda v: body({"file": f"report-{v}.pdf"}),
    "a hidden field": lambda v: body(f'<form><input value="{v}" name=t type=hidden></form>'),
    "a meta tag": lambda v: body(f'<head><meta name="csrf-token" content="{v}"></head>'),
    "a data attribute": lambda v: body(f'<li data-row="{v}">x</li>'),
    "a form's action": lambda v: body(f'<form action="/rows/{v}/edit"></form>'),
    "a script": lambda v: body(f'<script>window.state = {{row: "{v}"}}; a<b</script>'),
    "XML": lambda v: body(f"<?xml version='1.0'?><row><Key>{v}</Key></row>"),
    "Location's path": lambda v: header("location", f"https://shop.example/rows/{v}/edit"),
    "Location's query": lambda v: header("location", f"/next?a=1&row={v}"),
    "Location's fragment": lambda v: header("location", f"/next#row={v}"),
    "Link": lambda v: header("link", f'</rows?after={v}>; rel="next"'),
    "ETag": lambda v: header("etag", f'W/"{v}"'),
    "a header of its own": lambda v: header("x-upload", v),
    "a cookie": lambda v: header("set-cookie", f"lang=en\nXSRF-TOKEN={v}; Path=/"),
    "base64": lambda v: body({"cursor": encoded(f"Row:{v}")}),
    "a JWT's claims": lambda v: body(
        {"token": f"eyJhbGciOiJub25lIn0.{encoded(json.dumps({'sub': v})).strip('=')}.x"}
    ),
    "an event": lambda v: Response.build(
        200, [("content-type", "text/event-stream")], f"data: {v}\n\n".encode()
    ),
}
REQUESTS = {
    "the path": lambda v: Case("", "GET", f"/rows/{v}.json"),
    "the query": lambda v: Case("", "GET", f"/rows?ids=x%2C{v}"),
    "a URL in the query": lambda v: Case(
        "", "GET", "/go?to=" + quote(quote(f"/rows?id={v}", safe=""), safe="")
    ),
    "If-Match": lambda v: Case("", "PUT", "/x", {"if-match": f'W/"{v}"'}),
    "a credential": lambda v: Case("", "PUT", "/x", credentials={"x-csrf-token": v}),
    "a JSON key": lambda v: post({"rows": {v: 1}}),
    "a URI": lambda v: post({"source": f"runs:/{v}/model"}),
    "a prefixed word": lambda v: post({"name": f"copy-of_{v}-2"}),
    "GraphQL text": lambda v: post({"query": f'mutation {{ close(id: "{v}") }}'}),
    "base64": lambda v: post({"node": encoded(f"Task:{v}")}),
    "XML": lambda v: post(f"<row id='{v}'/>"),
    "a form": lambda v: Case("", "POST", "/x", FORM, f"a=b+c&row={v}".encode()),
    "multipart": lambda v: Case(
        "",
        "POST",
        "/x",
        MULTIPART,
        f'--b\r\nContent-Disposition: form-data; name="r"\r\n\r\n{v}\r\n--b--'.encode(),
    ),
}


def carrier_after(*exchanges):
    carrier = Carrier()
    for path, recorded, actual in exchanges:
        recorded, actual = (one if isinstance(one, Response) else body(one) for one in (recorded, actual))
        carrier.learn(Case("", "POST", path), recorded, actual)
    return carrier


@pytest.mark.parametrize("answer", ANSWERS)
def test_from_anywhere_in_an_answer(answer):
    carrier = carrier_after(("/rows", ANSWERS[answer](OLD), ANSWERS[answer](NEW)))

    assert carrier.carry(post({"row": OLD})) == post({"row": NEW})


@pytest.mark.parametrize("place", REQUESTS)
def test_to_anywhere_in_a_request(place):
    carrier = carrier_after(("/rows", {"id": OLD}, {"id": NEW}))

    assert carrier.carry(REQUESTS[place](OLD)) == REQUESTS[place](NEW)


@pytest.mark.parametrize(
    ("path", "answer", "request_"),
    [
        ("/people", lambda n: {"id": n}, lambda n: post({"person_id": n, "age": 3})),
        ("/categories", lambda n: {"id": n}, lambda n: post({"categoryIds": [n], "limit": 3})),
        ("/caches", lambda n: {"id": n}, lambda n: post({"cache": {"id": n}})),
        ("/x", lambda n: {"child": {"id": n}}, lambda n: post({}, f"/children/{n}")),
        ("/users", lambda n: {"id": n}, lambda n: post({"author": n, "category_id": 3})),
        ("/orders/create", lambda n: {"id": n}, lambda n: post({"id": n}, "/orders/cancel")),
        ("/submit", lambda n: {"id": n}, lambda n: post({}, f"/jobs/{n}")),
        ("/orders", lambda n: {"id": n}, lambda n: post({}, f"/products/3/orders/{n}?page=3")),
        ("/orders", lambda n: {"id": n}, lambda n: post({"order": f"/api/orders/{n}/"})),
        ("/orders", lambda n: {"id": n}, lambda n: post({"node": encoded(f"Order:{n}")})),
        ("/orders", lambda n: header("location", f"/orders/{n}"), lambda n: post({}, f"/orders/{n}/pay")),
        ("/docs", lambda n: {"version": n}, lambda n: post({"expected_version": n, "count": 3})),
        (
            "/docs",
            lambda n: header("etag", f'"{n}"'),
            lambda n: Case("", "PUT", "/x", {"if-match": f'"{n}"'}),
        ),
        (
            "/graphql",
            lambda n: {"data": {"addTask": {"id": n}}},
            lambda n: post({"q": f"{{closeTask(id: {n})}}"}),
        ),
        ("/notes", lambda n: f'<a href="/notes/{n}/edit">', lambda n: post({}, f"/notes/{n}")),
    ],
)
def test_a_small_number_is_carried_only_where_it_names_the_same_thing(path, answer, request_):
    assert carrier_after((path, answer(3), answer(1))).carry(request_(3)) == request_(1)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("slug", "hello", "hello-2"),
        ("name", "brave-otter", "calm-heron"),
        ("code", "QXZKPA", "MMWERT"),
        ("code", 482913, 771204),
        ("updated_at", "2026-01-01T00:00:00.123Z", "2027-02-02T00:00:00.456Z"),
    ],
)
def test_whatever_the_service_drew(name, old, new):
    assert carrier_after(("/x", {name: old}, {name: new})).carry(post({name: old})) == post({name: new})


def test_a_token_is_carried_however_it_is_escaped():
    page = '<input name="token" value="{}">'.format
    carrier = carrier_after(
        ("/a", page("ab&#43;cd/e1=="), page("zy/x&#43;w2==")),
        ("/b", header("set-cookie", "X=eyJpdiI6%3D"), header("set-cookie", "X=eyJvdGhl%3D")),
    )

    sent = carrier.carry(
        Case("", "POST", "/", FORM, b"t=ab%2Bcd%2Fe1%3D%3D", credentials={"x-token": "eyJpdiI6="})
    )

    assert (sent.body, sent.credentials) == (b"t=zy%2Fx%2Bw2%3D%3D", {"x-token": "eyJvdGhl="})


def test_the_items_of_a_list_are_paired_by_what_they_hold():
    recorded = [{"id": 5, "name": "tea"}, {"id": 6, "name": "cup"}, {"id": 7, "name": "pot"}]
    carrier = carrier_after(("/items", recorded, [{"id": 1, "name": "pot"}, {"id": 2, "name": "cup"}]))

    assert [carrier.carry(post({}, f"/items/{n}")).path for n in (6, 7)] == ["/items/2", "/items/1"]


def test_a_short_id_is_carried_whole_and_a_state_not_at_all():
    carrier = carrier_after(("/jobs", {"jobId": "c1", "state": "new"}, {"jobId": "c 9", "state": "queued"}))
    content = b'{"after": ["c1"], "state": "new", "note": "c1 c11"}'

    sent = carrier.carry(Case("", "PUT", "/jobs/c1/c11?of=c1&state=new", {"x-job": "c1"}, content))

    assert (sent.path, sent.headers) == ("/jobs/c%209/c11?of=c%209&state=new", {"x-job": "c 9"})
    assert json.loads(sent.body) == {"after": ["c 9"], "state": "new", "note": "c1 c11"}


def test_a_fork_learns_again_and_leaves_the_original_alone():
    carrier = carrier_after(("/orders", {"id": 3}, {"id": 1}))
    fork = Carrier(carrier)
    fork.learn(Case("", "POST", "/orders"), body({"id": 3}), body({"id": 2}))

    assert [one.carry(post({}, "/orders/3")).path for one in (carrier, fork)] == ["/orders/1", "/orders/2"]


@pytest.mark.parametrize("text", ["%" + "25" * 5000, "<a " * 30000, "[" * 10**5], ids=len)
def test_an_odd_text_is_searched_quickly(text):
    assert carrier_after(("/x", text, text + "b")).carry(post({"a": f"{text}c"})) == post({"a": f"{text}c"})


def test_a_body_with_no_id_keeps_its_bytes():
    case = Case("", "POST", "/hook", body=b'{ "b":1.50,"a":"\\u8336" }')

    assert carrier_after(("/jobs", {"id": "c1"}, {"id": "c9"})).carry(case).body == case.body


def test_only_a_credential_that_this_run_issued_is_sent():
    carrier = carrier_after(("/login", {"token": "recorded"}, {"token": "fresh"}))
    credentials = {"authorization": "Bearer recorded", "x-api-key": "production"}

    sent = carrier.carry(Case("", "GET", "/a?access_token=production&page_token=2", credentials=credentials))

    assert sent.path == "/a?access_token=replaced&page_token=2"
    assert sent.credentials == {"authorization": "Bearer fresh"}
