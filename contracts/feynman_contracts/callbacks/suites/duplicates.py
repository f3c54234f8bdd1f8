"""Messages that come twice, at once, or again after a 500 (D-03)."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from feynman_harness.api import WaitTimeout, clause

from ..platform import (
    HANDOFF,
    ORDINARY,
    REFUND,
    Message,
    Platform,
    Sent,
    member,
    new_message,
)

CROWD = 4
GATHERING_SECONDS = 3


@clause("CB-DEDUP-ONCE")
def test_a_duplicate_causes_nothing(platform: Platform) -> None:
    message = new_message(REFUND)
    _assert_processed_once(platform, [platform.send(message) for _ in range(3)])
    assert _turns(platform, message) == [1], "A duplicate was counted as a turn"


@clause("CB-DEDUP-ONCE")
def test_simultaneous_duplicates_are_one_message(platform: Platform) -> None:
    _assert_processed_once(platform, _send_at_once(platform, [new_message(REFUND)] * CROWD))


@clause("CB-DEDUP-ONCE")
def test_messages_without_an_id_are_never_duplicates(platform: Platform) -> None:
    message = new_message(message_id="")
    assert _events(platform, [platform.send(message), platform.send(message)]) == Counter(ORDINARY * 2)


@clause("CB-DEDUP-SAME-ACK")
def test_a_duplicate_gets_the_first_acknowledgement(platform: Platform) -> None:
    first = platform.send(new_message(REFUND))
    assert platform.send(first.message).ack == first.ack


@clause("CB-DEDUP-PER-USER")
def test_two_users_may_use_one_message_id(platform: Platform) -> None:
    first = platform.send(new_message(REFUND))
    other = platform.send(new_message(REFUND, message_id=first.message["message_id"]))

    assert other.session_id != first.session_id, "The second user was given the first one's conversation"
    _assert_processed_once(platform, [other])


@clause("CB-DEDUP-ONE-CONVERSATION")
def test_simultaneous_first_messages_share_a_conversation(platform: Platform) -> None:
    first = new_message()
    others = [new_message(open_id=first["open_id"]) for _ in range(CROWD - 1)]
    sent = _send_at_once(platform, [first, *others])

    assert _turns(platform, first) == [CROWD], (
        "One user should have one conversation, with every turn counted"
    )
    assert _events(platform, sent) == Counter(ORDINARY * CROWD)


@clause("CB-DEDUP-HEALS")
@pytest.mark.parametrize(
    ("relation", "containing"),
    [("callback_event", HANDOFF[0]), ("callback_event", HANDOFF[-1]), ("ticket", "refund")],
    ids=["first-event", "last-event", "ticket"],
)
def test_a_failed_write_is_answered_500_and_healed_by_the_retry(
    platform: Platform, relation: str, containing: str
) -> None:
    platform.require_acceptance()
    message = new_message(REFUND)
    with platform.outbox.refusing_inserts(relation, containing):
        failed = platform.post(message)
    assert failed.status_code == 500, "A write failed, and the webhook must say so"
    assert "CS_SYS_5001" in failed.text

    _assert_processed_once(platform, [platform.send(message) for _ in range(2)])


def _send_at_once(platform: Platform, messages: Sequence[Message]) -> list[Sent]:
    """A lock lets them all read but none write, so they meet even when sent at the target's declared rate.

    A service that queues them in its own process never gets them all to the lock, and that is no fault.
    """
    db = platform.stack.db
    seconds = GATHERING_SECONDS + len(messages) / (platform.stack.target.requests_per_second or float("inf"))
    with ThreadPoolExecutor(len(messages)) as pool:
        with db.connection.transaction(), suppress(WaitTimeout):
            db.execute("lock conversation in share mode")
            answers = [pool.submit(platform.post, message) for message in messages]
            platform.stack.wait(lambda: platform.outbox.blocked_by_us() >= len(messages), "a crowd", seconds)
        responses = [answer.result() for answer in answers]
    return [
        # The loser of a race may be answered 500, which a platform must retry (D-03).
        platform.accepted(message, platform.post(message) if response.status_code == 500 else response)
        for message, response in zip(messages, responses, strict=True)
    ]


def _events(platform: Platform, sent: Sequence[Sent]) -> Counter[str]:
    """Distinct events by type. Whether one event is sent twice is another clause's matter."""
    return Counter(
        {member(each, "event_id"): member(each, "event_type") for each in platform.settle(*sent)}.values()
    )


def _turns(platform: Platform, message: Message) -> list[int]:
    query = "select turn_count from conversation where open_id = %s"
    return [row["turn_count"] for row in platform.stack.db.rows(query, [message["open_id"]])]


def _assert_processed_once(platform: Platform, sent: Sequence[Sent]) -> None:
    """One ticket, and exactly the six real events of a refund request, all naming that ticket."""
    events = _events(platform, sent)
    if events != (real := Counter(HANDOFF)):
        raise AssertionError(
            f"Expected the six events of a refund request, got {events.total()}. "
            f"Lost events: {list(real - events)}. False events: {list(events - real)}."
        )
    tickets = platform.stack.db.rows(
        "select id::text from ticket where session_id in (select id from conversation where open_id = %s)",
        [sent[0].message["open_id"]],
    )
    assert len(tickets) == 1, "One refund request has the wrong number of tickets"
    assert {member(each, "ticket_id") for each in platform.deliveries(*sent)} == {tickets[0]["id"]}
    assert {member(each, "payload").get("intent") for each in platform.deliveries(*sent)} == {None, "refund"}
