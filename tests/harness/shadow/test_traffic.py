"""Traffic files as people and tools save them, and ids carried from one request to the next."""

import base64
import json
from dataclasses import replace

import jwt
import pytest

from feynman_harness.errors import UsageError
from feynman_harness.scenario.carry import Carrier
from feynman_harness.scenario.case import DEFAULT_USER, MAX_RECORD_BYTES, Case, Response
from feynman_harness.scenario.traffic import Traffic

POST = {"method": "POST", "path": "/orders?x=1", "json": {"item": "茶\u2028"}}


@pytest.fixture
def read(tmp_path):
    def read_file(content, name="traffic.jsonl"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return Traffic(tmp_path / name)

    return read_file


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def har(*entries):
    return json.dumps({"log": {"version": "1.2", "pages": [{"id": "p"}], "entries": entries}}, indent=2)


def entry(url="https://shop.example/orders", method="GET", headers=(), content=None, more=None, **request):
    headers = [{"name": name, "value": value} for name, value in dict(headers).items()]
    return {
        "request": {"method": method, "url": url, "headers": headers, "bodySize": -1, **request},
        "response": {"status": 200, "content": content or {"size": 0}},
        **(more or {}),
    }


@pytest.mark.parametrize(
    "text",
    [
        lines(POST).rstrip(),
        "\ufeff" + lines(POST),
        "\r\n \r\n" + lines(POST).replace("\n", "\r\n\r\n"),
        lines({"Method": "post", "PATH": " /orders?x=1#top", "Json": POST["json"]}),
        lines({"method": "POST", "url": "https://ann:pw@shop.example/orders?x=1", "body": POST["json"]}),
        lines({"method": "POST", "path": "/orders?x=1", "body": '{"item": "茶\u2028"}', "timestamp": 5}),
        lines({"request": POST}),
    ],
)
def test_ways_to_write_one_request(read, text):
    [case] = read(text)

    body = '{"item": "茶\u2028"}'.encode()
    assert replace(case, source="") == Case(
        "", "POST", "/orders?x=1", {"content-type": "application/json"}, body
    )


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ('{"path": "/a",', "not JSON"),
        ("[1]", "not a JSON object"),
        ('{"method": "GET"}', "it has no 'path'"),
        ('{"path": "orders"}', "must begin with /"),
        ('{"path": 3}', "'path' must be a string"),
        ('{"path": "/a", "json": 1}', "a body but no 'method'"),
        ('{"method": "PUT", "path": "/a", "json": 1, "body": "x"}', "both 'json' and 'body'"),
        ('{"method": "PUT", "path": "/a", "jsno": 1}', "Did you mean 'json'?"),
        ('{"method": "GET /b", "path": "/a"}', "not an HTTP method"),
        ('{"path": "/a", "headers": {"a": "b\\r\\nc: d"}}', "a character that HTTP forbids"),
        ('{"path": "/a\\nb"}', "a control character"),
        ('{"path": "/a", "model": [{"text": "x"}]}', "a reply in 'model'"),
        ('{"path": "/a", "response": {"status": "ok"}}', "'status' must be a number"),
        ("[", "one whole object a line"),
    ],
)
def test_a_bad_record_is_named_and_the_rest_are_kept(read, line, reason):
    traffic = read(lines(POST) + f"\n{line}\n" + lines(POST))

    assert [case.source for case in traffic] == ["line 1", "line 4"]
    [fault] = traffic.faults
    assert str(fault).startswith("line 3: ")
    assert reason in fault.reason


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.jsonl", lambda: lines(POST) + "x" * (MAX_RECORD_BYTES + 1), "line 2 is larger than 32 MiB"),
        ("t.jsonl", lambda: "[" * 129 + "]" * 129, "line 1 is nested more than 128 levels"),
        ("t.jsonl", lambda: "[" * 10**6, "line 1 is nested more than 128 levels"),
        ("t.jsonl", lambda: lines(POST).encode("utf-16"), "is not UTF-8"),
        ("t.jsonl", lambda: json.dumps([POST]), "no usable record. line 1: not a JSON object"),
        (
            "t.har",
            lambda: har(entry(), entry(content={"text": "x" * (MAX_RECORD_BYTES + 2**22)})),
            "entry 2 is larger",
        ),
        ("t.har", lambda: '{"log": {"entries": [' + "[" * 10**6, "entry 1 is nested more than 128"),
        ("t.har", lambda: har(entry(), entry())[:-90], "breaks off at entry 2"),
        ("t.har", lambda: '{"entries": []}', "no list at log.entries"),
    ],
)
def test_a_file_that_is_refused_whole(read, name, content, message):
    with pytest.raises(UsageError, match=message):
        read(content(), name)


@pytest.mark.parametrize("status", [201, 201.0, "201"])
def test_ways_to_write_a_status(read, status):
    [case] = read(lines(POST | {"response": {"status": status}}))

    assert case.recorded.status == 201


def test_a_missing_file(tmp_path):
    with pytest.raises(UsageError, match="No such file"):
        Traffic(tmp_path / "none.jsonl")


def test_recorded_hosts_and_credentials_are_not_kept_for_sending(read):
    token = jwt.encode({"sub": "ann"}, None, "none")
    headers = {":authority": "shop.example", "Host": "shop.example", "Cookie": "sid=1", "X-Api-Key": "k"}
    headers |= {"Authorization": f"Bearer {token}", "Idempotency-Key": "7", "If-None-Match": "e"}
    others = [entry(headers={"authorization": f"Basic {secret}"}) for secret in "aab"]
    text = har(entry("https://shop.example//a?b=%20", headers=headers), *others, entry())

    ann, *rest = read("\ufeff" + text, "export.JSON")

    assert (ann.path, ann.headers, ann.user) == ("//a?b=%20", {"idempotency-key": "7"}, "ann")
    assert Carrier().carry(ann).credentials == {}
    assert rest[0].user == rest[1].user != rest[2].user != rest[3].user == DEFAULT_USER


@pytest.mark.parametrize(
    ("content", "body"),
    [
        ({"size": 8, "text": base64.b64encode(b'{"id":1}').decode(), "encoding": "base64"}, {"id": 1}),
        ({"size": 8}, None),
        ({"size": 8, "text": ""}, None),
        ({"size": 0}, ""),
    ],
    ids=["base64", "not recorded", "blanked", "empty"],
)
def test_a_recorded_response(read, content, body):
    [case] = read(har(entry(content=content)), "t.har")

    assert case.recorded.body == body


@pytest.mark.parametrize(
    ("posted", "body"),
    [
        ({"text": "a=b%20c", "params": [{"name": "a", "value": "b%20c"}]}, b"a=b%20c"),
        ({"params": [{"name": "a", "value": "b&c"}, {"name": "d"}]}, b"a=b%26c&d="),
        ({"text": "AP8=", "encoding": "base64"}, b"\x00\xff"),
    ],
)
def test_a_posted_body(read, posted, body):
    kind = "application/x-www-form-urlencoded"
    [case] = read(har(entry(method="POST", postData={"mimeType": kind, **posted})), "t.har")

    assert (case.body, case.headers) == (body, {"content-type": kind})


def test_entries_are_replayed_in_the_order_in_which_they_began(read):
    times = ["2030-01-01T08:00:02.000+08:00", "2030-01-01T00:00:03Z", "2030-01-01T00:00:01.5Z"]

    traffic = read(har(*(entry(more={"startedDateTime": time}) for time in times)), "t.har")

    assert [case.source for case in traffic] == ["entry 3", "entry 1", "entry 2"]


def test_what_a_browser_also_records_is_skipped_and_counted(read):
    traffic = read(
        har(
            entry(),
            entry(more={"_resourceType": "image"}),
            entry(headers={"Sec-Fetch-Dest": "script"}),
            entry("data:image/png;base64,AA=="),
            entry("https://shop.example/live", headers={"Upgrade": "websocket"}),
            entry(method="POST", bodySize=40),
            {"request": {"method": "GET"}},
            None,
        ),
        "t.har",
    )

    assert len(traffic) == 1
    assert [(str(skip), skip.is_fault) for skip in traffic.skips] == [
        ("entry 2, entry 3: a page's image, font, style or script", False),
        ("entry 4: not an HTTP request", False),
        ("entry 5: a WebSocket", False),
        ("entry 6: its request body was not recorded", False),
        ("entry 7: it has no 'url'", True),
        ("entry 8: a field has a type that HAR does not allow", True),
    ]


def carrier_after(*exchanges):
    carrier = Carrier()
    for path, recorded, actual in exchanges:
        carrier.learn(Case("", "POST", path), Response(body=recorded), Response(body=actual))
    return carrier


def test_an_id_is_carried_into_paths_queries_headers_and_bodies():
    carrier = carrier_after(("/jobs", {"jobId": "c1", "state": "new"}, {"jobId": "c 9", "state": "queued"}))
    body = b'{"after": ["c1"], "state": "new", "note": "c1 c11"}'

    sent = carrier.carry(Case("", "PUT", "/jobs/c1/c11?of=c1&state=new", {"x-job": "c1"}, body))

    assert (sent.path, sent.headers) == ("/jobs/c%209/c11?of=c%209&state=new", {"x-job": "c 9"})
    assert json.loads(sent.body) == {"after": ["c 9"], "state": "new", "note": "c1 c11"}


def test_a_small_number_is_carried_only_where_it_names_the_same_thing():
    carrier = carrier_after(("/orders", {"id": 3}, {"id": 1}), ("/users", {"id": 3}, {"id": 2}))

    sent = carrier.carry(Case("", "PUT", "/users/3/orders/3?limit=3", body=b'{"orderId": 3, "quantity": 3}'))

    assert sent.path == "/users/2/orders/1?limit=3"
    assert json.loads(sent.body) == {"orderId": 1, "quantity": 3}


def test_a_body_with_no_id_keeps_its_bytes():
    case = Case("", "POST", "/hook", body=b'{ "b":1.50,"a":"\\u8336" }')

    assert carrier_after(("/jobs", {"id": "c1"}, {"id": "c9"})).carry(case).body == case.body


def test_only_a_credential_that_this_run_issued_is_sent():
    carrier = carrier_after(("/login", {"token": "recorded"}, {"token": "fresh"}))
    credentials = {"authorization": "Bearer recorded", "x-api-key": "production"}

    sent = carrier.carry(Case("", "GET", "/a?access_token=production", credentials=credentials))

    assert (sent.path, sent.credentials) == ("/a?access_token=replaced", {"authorization": "Bearer fresh"})
