"""What the webhook accepts and refuses."""

import json
import time
from collections.abc import Callable
from functools import partial

import httpx

from feynman_harness.api import Inconclusive, Row, Stack, clause, matrix, sign

from ..platform import Message, Platform, new_message
from ..signing import SIGNATURE

PROMPT_SECONDS = 3
TRIES = 3


@clause("CB-WEBHOOK-SIGNATURE")
@matrix(__file__, "signatures")
def test_signature(platform: Platform, row: Row) -> None:
    message = new_message()
    body = json.dumps(message, indent=1).encode()  # no service would write it so: it must sign the raw bytes

    def post() -> httpx.Response:
        """A request that is held up may cross the edge of the skew on its way, so it is then made anew."""
        for _ in range(TRIES):
            began = time.monotonic()
            response = platform.post(body, headers=_headers(platform, row, message, body))
            if (
                "skew" not in row
                or response.status_code == row["status"]
                or time.monotonic() - began < PROMPT_SECONDS
            ):
                return response
            if response.is_success:  # its events would be held against the next try
                break
        raise Inconclusive("The request took too long to tell on which side of the skew it arrived.")

    _judge(platform, row, message, post)


def _headers(platform: Platform, row: Row, message: Message, body: bytes) -> dict[str, str]:
    now = int(time.time()) + row.get("skew", 0)
    timestamp = row.get("timestamp", "{now}").format(now=now)
    headers = platform.signed(body, timestamp)
    headers[SIGNATURE] = row.get("signature", "{good}").format(
        good=headers[SIGNATURE],
        upper_case=headers[SIGNATURE].upper(),
        other_secret=sign(platform.stack.values["callback_secret"], timestamp, body),
        other_body=platform.signed(json.dumps(message).encode(), timestamp)[SIGNATURE],
        other_timestamp=platform.signed(body, str(now - 1))[SIGNATURE],
    )
    headers.pop(row.get("omit", ""), None)
    return headers


@matrix(__file__, "requests")
def test_request(platform: Platform, row: Row) -> None:
    message = _message_of(row)
    text = row.get("raw", "MESSAGE").replace("MESSAGE", json.dumps(message, ensure_ascii=False))
    body = (text * row.get("times", 1)).encode().rjust(row.get("pad_to", 0))
    _judge(platform, row, message, partial(platform.post, body))


@clause("CB-WEBHOOK-ROUTES")
@matrix(__file__, "routes")
def test_route(platform: Platform, row: Row) -> None:
    message = _message_of(row)
    path = row["path"].format(platform=platform.name, PLATFORM=platform.name.upper())
    _judge(
        platform, row, message, partial(platform.post, message, path=path, method=row.get("method", "POST"))
    )


@clause("CB-WEBHOOK-ACK")
def test_the_acknowledgement_names_the_message(platform: Platform) -> None:
    message = new_message()
    padded = platform.send(message | {"message_id": f" {message['message_id']} "})
    nameless = platform.send(message | {"message_id": ""})

    assert padded.ack == {
        "accepted": True,
        "event_id": f"{platform.name}:{message['message_id']}",
        "platform": platform.name,
        "session_id": padded.session_id,
    }
    assert nameless.ack.get("event_id", "").startswith(f"{platform.name}:{message['open_id']}:")


@clause("CB-WEBHOOK-AUDIT")
def test_a_refused_signature_is_audited(platform: Platform) -> None:
    entries = partial(platform.stack.db.value, "select count(*) from audit_entry")
    before = entries()

    def is_audited() -> bool:  # sent until it is: a service may cap the rate at which strangers write
        assert platform.post(new_message(), headers=platform.signed(b"")).status_code == 403
        return bool(entries() > before)

    platform.stack.wait(is_audited, "an audit row for a request with a wrong signature")


@clause("CB-HEALTH")
def test_health_routes_report_the_database(stack: Stack) -> None:
    live, ready, whole = (stack.http.get(f"/actuator/health{path}") for path in ("/live", "/ready", ""))

    assert [each.status_code for each in (live, ready, whole)] == [200] * 3
    assert [each.json().get("status") for each in (live, ready, whole)] == ["UP"] * 3
    assert {"name": "postgres", "status": "UP"} in ready.json().get("checks", [])
    assert whole.json().keys() >= {"checks", "time"}


def _message_of(row: Row) -> Message:
    message = new_message(**row.get("set", {}))
    message |= {name: message[name].ljust(length, "长") for name, length in row.get("lengths", {}).items()}
    return {name: value for name, value in message.items() if name not in row.get("omit", [])}


def _judge(platform: Platform, row: Row, message: Message, post: Callable[[], httpx.Response]) -> None:
    if row["status"] == 200:
        sent = platform.accepted(message, post())
        if "echo" in row:
            payload = platform.wait_for_try(sent).json.get("payload", {})
            assert {name: payload.get(name) for name in row["echo"]} == row["echo"]
        return

    platform.require_acceptance()
    events = partial(platform.stack.db.rows, "select id from callback_event")
    before = {event["id"] for event in events()}
    response = post()
    assert response.status_code == row["status"], f"The webhook answered {response.text}"
    assert "json" in response.headers.get("content-type", ""), (
        f"The refusal is not JSON: {response.text[:300]}"
    )
    error = response.json().get("error")
    assert isinstance(error, dict), f"The refusal has no `error` object: {response.text[:300]}"
    assert error.get("message"), "The refusal has no message"
    if "code" in row:
        assert error.get("code") == row["code"]
    else:
        assert row["names"] in response.text
    assert {event["id"] for event in events()} <= before, "A refused request wrote an event"
