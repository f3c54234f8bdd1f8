"""Values at their limits, followed from the webhook to each row and each callback."""

import json

from feynman_harness.api import Answer, clause

from ..platform import REFUND, Message, Platform, member, new_message

LONGEST_BODY = 1_048_576
LONGEST_IDS = {"open_id": 64, "message_id": 128}
# The protocol sets these no limit of their own. This is beyond the usual widths of a column.
ECHOED = dict.fromkeys(["user_id", "content_type", "reply_to"], 5000)
# Four bytes and two UTF-16 units, so a limit that counts either of those cuts it.
WIDE = "\U00020000"


@clause("CB-EVENT-WHOLE")
def test_the_largest_message_arrives_whole_at_every_hop(platform: Platform) -> None:
    db, message = platform.stack.db, _largest_message()
    platform.answer(message, Answer(500), Answer())
    sent = platform.send(message)
    deliveries = platform.settle(sent)

    assert sent.ack.get("event_id") == f"{platform.name}:{message['message_id']}", (
        "The acknowledgement is cut"
    )
    assert "ticket_id" in sent.ack, "Expected a ticket for the content's last word, which asks for a refund"
    for delivery in deliveries:
        assert member(delivery, "source_message_id") == message["message_id"], (
            "A callback's message_id is cut"
        )
    payload = {name: value for name, value in message.items() if name != "message_id"}
    for number, delivery in enumerate(platform.tries(sent), 1):
        assert member(delivery, "payload") == payload, f"Try {number} does not carry the message whole"
    stored = db.row(
        "select open_id, actor_id, context_snapshot from conversation"
        " join ticket on session_id = conversation.id join audit_entry on object_id = conversation.id::text"
        " where conversation.id = %s",
        [sent.session_id],
    )
    assert stored["open_id"] == message["open_id"], "The conversation's open_id is cut"
    assert stored["actor_id"] == message["open_id"], "The audit row's actor_id is cut"
    for name in ("open_id", "content"):
        assert stored["context_snapshot"].get(name) == message[name], f"The ticket's {name} is cut"


@clause("CB-EVENT-WHOLE")
def test_the_longest_ids_are_told_apart_by_their_last_character(platform: Platform) -> None:
    message = _with_lengths(new_message(REFUND), LONGEST_IDS)
    first = platform.send(message)
    second = platform.send(message | {"message_id": message["message_id"][:-1] + "2"})
    other_user = platform.send(new_message(open_id=message["open_id"][:-1] + "2"))

    is_served = second.ack.get("ticket_id") not in (None, first.ack.get("ticket_id"))
    assert is_served, (
        "Expected a second ticket, but the message was taken for a duplicate of one with a like id"
    )
    assert other_user.session_id != first.session_id, (
        "Two users share a conversation, though the ends of their open_ids differ"
    )


def _with_lengths(message: Message, lengths: dict[str, int]) -> Message:
    return message | {name: message.get(name, "").ljust(length, WIDE) for name, length in lengths.items()}


def _largest_message() -> Message:
    message = _with_lengths(new_message(REFUND), LONGEST_IDS | ECHOED)
    room = LONGEST_BODY - len(json.dumps(message, ensure_ascii=False).encode())
    return message | {"content": "x" * room + REFUND}
