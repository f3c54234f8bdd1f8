"""The platform on the other side: it posts signed messages, and receives the callbacks."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import httpx

from feynman_harness.api import Answer, Delivery, Inconclusive, Lab, NotSupported, Stack

from .outbox import Outbox
from .signing import SIGNATURE, TIMESTAMP, sign

Message = dict[str, Any]

PLATFORMS = "/api/v1/customer-service/platforms"
FIRST_EVENT = "message.received"
ORDINARY = [FIRST_EVENT, "message.processing", "intent.resolved", "reply.generated"]
HANDOFF = [*ORDINARY[:3], "handoff.triggered", "ticket.created", ORDINARY[3]]
REFUND = "我要退款"


def new_message(content: str = "你好", **members: Any) -> Message:
    """From a new user, and so the start of a conversation, unless `open_id` is given."""
    ids = {"message_id": f"m-{uuid4().hex}", "open_id": f"u-{uuid4().hex}"}
    return {**ids, "channel": "widget", "content": content, **members}


def member(delivery: Delivery, name: str) -> Any:
    return delivery.json.get(name) if isinstance(delivery.json, dict) else None


def types_of(deliveries: Sequence[Delivery]) -> list[str]:
    return [member(delivery, "event_type") for delivery in deliveries]


@dataclass(frozen=True)
class Sent:
    message: Message
    ack: dict[str, Any]

    @property
    def session_id(self) -> str:
        return str(self.ack["session_id"])


@dataclass(frozen=True)
class Parked(Sent):
    """A message whose first event has failed, and waits for a retry until the check hurries it."""

    event_id: str
    was_due: float


class Platform:
    def __init__(self, lab: Lab, stack: Stack) -> None:
        self.lab = lab
        self.stack = stack
        self.name: str = self.option("platform")
        self.outbox = Outbox(stack, self.option("claim_timeout_seconds"))
        self.sessions: list[str] = []

    def option(self, name: str) -> Any:
        return self.lab.option("callbacks", name)

    def require_tries(self, least: int) -> int:
        if (tries := self.option("max_tries")) < least:
            raise NotSupported(
                f"The check needs a target that tries an event at least {least} times (max_tries)."
            )
        return int(tries)

    def signed(self, body: bytes, timestamp: str | None = None) -> dict[str, str]:
        timestamp = str(int(time.time())) if timestamp is None else timestamp
        return {TIMESTAMP: timestamp, SIGNATURE: sign(self.stack.values["webhook_secret"], timestamp, body)}

    def post(
        self,
        message: Message | bytes,
        *,
        path: str | None = None,
        headers: Mapping[str, str] | None = None,
        method: str = "POST",
    ) -> httpx.Response:
        body = message if isinstance(message, bytes) else json.dumps(message, ensure_ascii=False).encode()
        url = f"{PLATFORMS}/{self.name}/webhook" if path is None else f"{PLATFORMS}/{path}"
        headers = {"Content-Type": "application/json", **(self.signed(body) if headers is None else headers)}
        return self.stack.http.request(method, url, content=body, headers=headers)

    def accepted(self, message: Message, response: httpx.Response) -> Sent:
        assert response.status_code == 200, f"The webhook answered {response.status_code}: {response.text}"
        ack = response.json()
        assert ack.get("session_id"), f"The acknowledgement has no session_id: {ack}"
        self.sessions.append(ack["session_id"])
        return Sent(message, ack)

    def send(self, message: Message | None = None) -> Sent:
        message = message or new_message()
        return self.accepted(message, self.post(message))

    def answer(self, message: Message, *answers: Answer, event_type: str = FIRST_EVENT) -> None:
        """Answer the tries of one of the message's events in turn. The last answer repeats."""
        wanted = (message["message_id"], event_type)
        self.stack.sink.script(
            lambda d: (member(d, "source_message_id"), member(d, "event_type")) == wanted, *answers
        )

    def deliveries(self, *sent: Sent) -> list[Delivery]:
        """Every try in these conversations so far, in raw order of arrival (C6)."""
        sessions = [each.session_id for each in sent]
        return self.stack.sink.deliveries(lambda delivery: member(delivery, "session_id") in sessions)

    def tries(self, sent: Sent, event_type: str = FIRST_EVENT) -> list[Delivery]:
        return [
            delivery for delivery in self.deliveries(sent) if member(delivery, "event_type") == event_type
        ]

    def wait_for_try(self, sent: Sent, number: int = 1) -> Delivery:
        def has_arrived() -> bool:
            if number > 1:
                self.outbox.hurry([sent.session_id])
            return len(self.tries(sent)) >= number

        self.stack.wait(has_arrived, f"try {number} of {FIRST_EVENT}")
        return self.tries(sent)[number - 1]

    def settle(self, *sent: Sent) -> list[Delivery]:
        """Hurry their retries until nothing is outstanding, so that no more can arrive. Returns every try."""
        sessions = [each.session_id for each in sent]
        left = self.outbox.unfinished(sessions)

        def has_advanced() -> bool:
            self.outbox.hurry(sessions)
            return self.outbox.unfinished(sessions) < left

        while left:  # the patience is for each step, so that a service that polls slowly is no failure
            self.stack.wait(has_advanced, f"{left} outstanding events to be delivered")
            left = self.outbox.unfinished(sessions)
        return self.deliveries(*sent)

    def pass_a_sentinel(self) -> None:
        """Deliver a new conversation. A sender that has done so has also seen all that was due before it."""
        assert self.settle(self.send()), "The outbox is drained, yet no callback reached the receiver"

    def park(self, count: int = 1) -> list[Parked]:
        """New conversations, each blocked by a first event that failed. Its next try will be accepted."""
        self.require_tries(2)
        began = time.monotonic()
        sent: list[Sent] = []
        waiting: dict[str, tuple[str, float]] = {}

        def all_wait() -> bool:
            waiting.update(self.outbox.postpone([each.session_id for each in sent]))
            for each in sent:
                if each.session_id not in waiting and not self.outbox.unfinished([each.session_id]):
                    assert time.monotonic() - began >= self.option("retry_schedule")[0], (
                        f"A refused event was finished after {len(self.tries(each))} tries, "
                        "sooner than the retry schedule allows its second"
                    )
                    raise Inconclusive("The retries ran out at once. Give the target a longer schedule.")
            return len(waiting) == len(sent)

        for _ in range(count):
            message = new_message()
            self.answer(message, Answer(500))
            sent.append(self.send(message))
            all_wait()
        self.stack.wait(all_wait, "refused events to have the status 'retrying' and a later next_attempt_at")
        for each in sent:
            self.answer(each.message, Answer())
        return [Parked(each.message, each.ack, *waiting[each.session_id]) for each in sent]

    def unblock(self) -> None:
        """Leave nothing waiting that could get in the way of the next check."""
        if self.sessions and self.stack.db.has("callback_event", "session_id", "status", "next_attempt_at"):
            sessions = self.sessions
            self.stack.sink.script(lambda delivery: member(delivery, "session_id") in sessions, Answer())
            self.outbox.hurry(sessions)


def assert_in_order(deliveries: Sequence[Delivery], expected: Sequence[tuple[Sent, list[str]]]) -> None:
    """One conversation's events arrived one after another, each with all its tries before the next one."""
    seen: list[tuple[str, str]] = []
    for delivery in deliveries:
        event = (member(delivery, "source_message_id"), member(delivery, "event_type"))
        if seen[-1:] != [event]:
            seen.append(event)
    wanted = [(sent.message["message_id"], kind) for sent, kinds in expected for kind in kinds]
    assert seen == wanted, f"Events arrived as {[kind for _, kind in seen]}, not in the order of their causes"
