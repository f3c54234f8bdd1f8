"""What the pack's sweeps and races share: one user's conversation, and what must be true of it."""

from typing import Any

from feynman_harness.api import Delivery, Lab, Stack

from .outbox import FINISHED
from .platform import HANDOFF, Message, Platform, member, new_message, types_of

HEARTBEAT = r"SET updated_at=now\(\) WHERE"
"""A claim's renewal, which runs only when a delivery is slow."""


class Conversation:
    """Found by its user, since a fault may have swallowed the acknowledgement with its session_id."""

    def __init__(self, lab: Lab, stack: Stack) -> None:
        self.platform = Platform(lab, stack)
        self.stack = stack
        self.open_id = new_message()["open_id"]

    def message(self, content: str = "你好") -> Message:
        return new_message(content, open_id=self.open_id)

    def rows(self, relation: str) -> list[dict[str, Any]]:
        key = "id" if relation == "conversation" else "session_id"
        mine = f"select * from {relation} where {key} in (select id from conversation where open_id = %s)"
        return self.stack.db.rows(mine, [self.open_id])

    def is_drained(self) -> bool:
        return all(event["status"] in FINISHED for event in self.rows("callback_event"))

    def deliveries(self) -> list[Delivery]:
        sessions = [str(row["id"]) for row in self.rows("conversation")]
        return self.stack.sink.deliveries(lambda delivery: member(delivery, "session_id") in sessions)

    def assert_one_handoff(self) -> None:
        tickets, events = len(self.rows("ticket")), [row["event_type"] for row in self.rows("callback_event")]
        assert tickets == 1, f"Expected one ticket for a refund, got {tickets}"
        assert sorted(events) == sorted(HANDOFF), f"Expected the six events of a refund, got {len(events)}"

    def assert_all_arrive_in_order(self) -> None:
        ids = {member(delivery, "event_id") for delivery in self.deliveries()}
        lost = [row["event_type"] for row in self.rows("callback_event") if str(row["id"]) not in ids]
        assert not lost, f"Expected every event to arrive, but these never reached the receiver: {lost}"
        arrived = list(dict.fromkeys(types_of(self.deliveries())))
        assert arrived == [kind for kind in HANDOFF if kind in arrived], (
            f"Expected events in the order of their causes, got {arrived}"
        )


def age_timers(lab: Lab, stack: Stack) -> None:
    Platform(lab, stack).outbox.expire_claims()
    stack.db.execute(
        "update callback_event set next_attempt_at = now() where status = 'retrying' and next_attempt_at > now()"
    )
