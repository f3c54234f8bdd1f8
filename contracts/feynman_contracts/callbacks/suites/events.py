"""What a message causes: its events, their envelope, and the service's own records."""

import re
from datetime import datetime
from urllib.parse import urlsplit

from feynman_harness.api import Answer, Row, clause, matrix

from ..platform import HANDOFF, REFUND, Platform, member, new_message, types_of
from ..signing import signature_flaw

TIMES = ("next_attempt_at", "occurred_at", "created_at", "updated_at")
RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")


class _AnyText:
    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and other != ""

    def __repr__(self) -> str:
        return "<any text>"


@clause("CB-EVENT-PAYLOADS")
@matrix(__file__, "events")
def test_events_and_payloads(platform: Platform, row: Row) -> None:
    sent = platform.send(new_message(row["content"]))
    deliveries = platform.settle(sent)

    known = {f"${name}": value for name, value in (sent.message | sent.ack | {"text": _AnyText()}).items()}
    expected = {
        kind: {name: known.get(value, value) for name, value in payload.items()}
        for kind, payload in row["events"].items()
    }
    assert {member(each, "event_type"): member(each, "payload") for each in deliveries} == expected
    assert ("ticket_id" in sent.ack) == row["ticket"]
    assert {each.json.get("ticket_id", "absent") for each in deliveries} == {
        sent.ack.get("ticket_id", "absent")
    }


@clause("CB-EVENT-INTENTS")
@matrix(__file__, "intents")
def test_intent(platform: Platform, row: Row) -> None:
    messages = [platform.send(new_message(content)) for content in row["contents"]]
    platform.settle(*messages)

    for sent in messages:
        resolved = [member(each, "payload") for each in platform.tries(sent, "intent.resolved")]
        assert resolved[:1] == [{"intent": row["id"], "confidence": row["confidence"]}], sent.message[
            "content"
        ]
        assert ("ticket_id" in sent.ack) == row["handoff"], sent.message["content"]


@clause("CB-EVENT-ENVELOPE")
def test_the_envelope_identifies_the_event_and_its_message(platform: Platform) -> None:
    message = new_message(REFUND)
    sent = platform.send(message | {"message_id": f" {message['message_id']} "})
    events = {member(each, "event_id"): each.json for each in reversed(platform.settle(sent))}

    assert len(events) == len(HANDOFF), "Each event needs an event_id of its own"
    for event_id, event in events.items():
        assert re.fullmatch("[0-9a-f-]{36}", str(event_id)), f"event_id {event_id!r} is not a UUID"
        assert event.get("platform") == platform.name
        assert event.get("source_message_id") == sent.message["message_id"]
        assert event.get("attempt_count") == 0
        assert not event.keys() & {"last_error", "delivered_at"}
        for name in TIMES:
            assert RFC_3339.fullmatch(str(event.get(name))), f"{name} is {event.get(name)!r}"
            assert abs(datetime.fromisoformat(event[name]).timestamp() - platform.outbox.now()) < 1500, name


@clause("CB-EVENT-SIGNED")
def test_every_try_is_a_signed_post_of_json(platform: Platform) -> None:
    message = new_message("<你好> & \u2028再见")
    platform.answer(message, Answer(500), Answer())
    deliveries = platform.settle(platform.send(message))

    assert {each.method for each in deliveries} == {"POST"}
    for delivery in deliveries:
        flaw = signature_flaw(delivery, platform.stack.values["callback_secret"])
        assert not flaw, f"Expected a signed callback, but {flaw}"
    assert {each.headers.get("Content-Type", "").partition(";")[0] for each in deliveries} == {
        "application/json"
    }


@clause("CB-EVENT-ONE-TARGET")
def test_callbacks_carry_no_target_and_go_to_the_one_url(platform: Platform) -> None:
    deliveries = platform.settle(platform.send(new_message(REFUND)))

    assert {each.path for each in deliveries} == {urlsplit(platform.stack.values["callback_url"]).path}
    carriers = [each for each in deliveries if re.search("callback_?target", each.text, re.IGNORECASE)]
    assert not carriers, f"Expected no callback_target, got one in {types_of(carriers)}"


@clause("CB-EVENT-NO-TARGET-COLUMN")
def test_no_table_has_a_callback_target(platform: Platform) -> None:
    query = "select table_name from information_schema.columns where column_name ~* '^callback_?target$'"
    assert platform.stack.db.rows(query) == []


@clause("CB-EVENT-SEQUENCE")
def test_the_envelope_numbers_events_and_hides_the_claim(platform: Platform) -> None:
    message = new_message()
    platform.answer(message, Answer(500), Answer())
    sent = platform.send(message)
    platform.send(new_message(open_id=message["open_id"]))

    assert [(member(each, "sequence"), member(each, "status")) for each in platform.settle(sent)] == [
        (1, "pending"),
        (1, "retrying"),
        *((sequence, "pending") for sequence in range(2, 9)),
    ]


@clause("CB-EVENT-RECORDS")
def test_a_conversation_keeps_its_turns_tickets_and_audit(platform: Platform) -> None:
    db = platform.stack.db
    first = platform.send(new_message(REFUND))
    open_id = first.message["open_id"]
    conversation = "select id::text, status, turn_count from conversation where open_id = %s"
    assert db.row(conversation, [open_id]) == {"id": first.session_id, "status": "handoff", "turn_count": 1}

    second = platform.send(new_message("转人工", open_id=open_id))
    platform.send(new_message(open_id=open_id))

    assert db.row(conversation, [open_id]) == {"id": first.session_id, "status": "idle", "turn_count": 3}
    tickets = db.rows("select *, id::text as key from ticket where session_id = %s", [first.session_id])
    assert {
        row["key"]: (
            row["priority"],
            row["status"],
            row["handoff_reason"],
            row["context_snapshot"].get("content"),
        )
        for row in tickets
    } == {
        first.ack.get("ticket_id"): ("P1", "open", "refund", REFUND),
        second.ack.get("ticket_id"): ("P1", "open", "handoff", "转人工"),
    }
    audit = db.rows("select * from audit_entry where object_id = %s", [first.session_id])
    assert sorted(
        (row["object_type"], row["action"], row["actor_id"], row["after_state"].get("intent"))
        for row in audit
    ) == [("message_processed", "process", open_id, intent) for intent in ("general", "handoff", "refund")]
    assert platform.send(new_message(open_id=open_id, channel="wechat")).session_id != first.session_id
