"""Traffic files as people and tools save them."""

import base64
import json
from dataclasses import replace

import jwt
import pytest

from feynman_harness.errors import UsageError
from feynman_harness.scenario.carry import Carrier
from feynman_harness.scenario.case import DEFAULT_USER, MAX_RECORD_BYTES, Case
from feynman_harness.scenario.traffic import Traffic

POST = {"method": "POST", "path": "/orders?x=1", "json": {"item": "茶\u2028"}}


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


@pytest.mark.parametrize(
    "extra", [{"mode": "x"}, {"users": 2}, {"host": "a"}, {"uri": "/b"}, {"methods": ["GET"]}]
)
def test_a_logs_own_keys_are_passed_over(read, extra):
    [case] = read(lines(POST | extra | {"status": 201}))

    assert (case.path, case.recorded.status) == ("/orders?x=1", 201)


@pytest.mark.parametrize(
    ("body", "content"),
    [
        ({"form": {"a": ["b c", 1]}}, b"a=b+c&a=1"),
        ({"base64": "AP8="}, b"\x00\xff"),
        ({"multipart": {"f": {"filename": "a.txt", "content": "hi"}}}, b"text/plain\r\n\r\nhi\r\n"),
    ],
)
def test_other_bodies(read, body, content):
    [case] = read(lines({"method": "POST", "path": "/", **body}))

    assert content in case.body


def upload(content, size):
    head = (
        '--b\r\nContent-Disposition: form-data; name="f"; filename="a.png"\r\nContent-Type: image/png\r\n\r\n'
    )
    text = f"{head}{content}\r\n--b--\r\n"
    headers = {
        "Content-Type": "multipart/form-data; boundary=b",
        "Content-Length": len(text) - len(content) + size,
    }
    return entry(
        method="POST",
        headers=headers,
        postData={"text": text, "params": [{"name": "f", "value": "(binary)"}]},
    )


@pytest.mark.parametrize(
    ("posted", "content"),
    [
        (upload("", 900), b"\r\n\r\n\x89PNG"),
        (upload("\ufffdP", 900), b"\r\n\r\n\x89PNG"),
        (upload("\xff\xd8", 2), b"\r\n\r\n\xff\xd8\r\n"),
        (upload("", 0), b"\r\n\r\n\r\n--b--"),
        (
            entry(
                method="POST",
                postData={"mimeType": "multipart/form-data", "params": [{"name": "f", "fileName": "a"}]},
            ),
            b"not recorded",
        ),
    ],
    ids=["left out", "garbled", "a character for each byte", "empty", "parameters alone"],
)
def test_an_uploaded_file(read, posted, content):
    [case] = read(har(posted), "t.har")

    assert content in case.body
    assert "boundary=" in case.headers["content-type"]


def test_firefox_names_no_type_for_what_a_page_loads(read):
    page = {"Referer": "http://shop.example/"}
    kinds = ["text/css", "application/javascript", "font/woff2", "application/json"]
    beacon = entry(method="POST", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"})

    traffic = read(har(*(entry(headers=page, content={"mimeType": kind}) for kind in kinds), beacon), "t.har")

    assert [case.source for case in traffic] == ["entry 4"]


def test_the_token_that_chrome_strips_is_put_back(read):
    sign_in = {"mimeType": "application/json", "text": '{"password": "pw"}'}
    answer = {"text": '{"data": {"accessToken": "t1"}}'}
    entries = (
        entry(),
        entry(method="POST", postData=sign_in, content=answer),
        entry(content={"text": '{"token": "x"}'}),
    )

    traffic = read(har(*entries, entry()), "t.har")

    assert [case.credentials.get("authorization") for case in traffic] == [
        None,
        None,
        "Bearer t1",
        "Bearer t1",
    ]


def test_recorded_cookies_keep_two_browsers_apart(read):
    def record(sent, given=()):
        return {
            "path": "/",
            "headers": {"cookie": sent},
            "response": {"status": 200, "headers": {"set-cookie": given}},
        }

    first, second = record("", ["sid=aaaa1111", "lang=en"]), record("", ["sid=bbbb2222", "lang=en"])

    traffic = read(lines(first, second, record("lang=en; sid=aaaa1111"), record("lang=en; sid=bbbb2222")))

    assert [case.jars for case in traffic] == [("line 1",), ("line 2",), ("line 1",), ("line 2",)]


def test_an_event_stream_is_read_as_a_browser_would(read):
    text = '\ufeff: ping\r\n\r\nevent: a\r\nid: 1\r\ndata:{"n":\r\ndata: 1}\r\n\r\n: ping\n\ndata: [DONE]\n\ndata: cut'
    stream = entry(
        headers={"Accept": "text/event-stream"}, content={"mimeType": "text/event-stream", "text": text}
    )

    [case] = read(har(stream), "t.har")

    assert case.recorded.body == [
        {"event": "a", "data": {"n": 1}, "id": "1"},
        {"event": "message", "data": "[DONE]", "id": "1"},
    ]
