"""The platform on the other side: it posts signed messages, and receives the callbacks."""

import json
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import httpx

from feynman_harness.api import (
    Answer,
    Delivery,
    Gate,
    Inconclusive,
    Lab,
    NotSupported,
    Stack,
    WaitTimeout,
    chance,
    sign,
)

from .outbox import Outbox
from .prerequisites import ACCEPTS, CLAIMS, DELIVERS, KEEPS_ORDER, known_of
from .signing import SIGNATURE, TIMESTAMP

Message = dict[str, Any]

PLATFORMS = "/api/v1/customer-service/platforms"
FIRST_EVENT = "message.received"
ORDINARY = [FIRST_EVENT, "message.processing", "intent.resolved", "reply.generated"]
HANDOFF = [*ORDINARY[:3], "handoff.triggered", "ticket.created", ORDINARY[3]]
REFUND = "我要退款"
RATE_WINDOW_SECONDS = 1


def new_message(content: str = "你好", **members: Any) -> Message:
    """From a new user, and so the start of a conversation, unless `open_id` is given."""
    ids = {"message_id": f"m-{chance.randbytes(16).hex()}", "open_id": f"u-{chance.randbytes(16).hex()}"}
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
    def __init__(self, lab: Lab, stack: Stack, clauses: Collection[str] = ()) -> None:
        """`clauses` are those that the check judges."""
        self.lab = lab
        self.stack = stack
        self.name: str = self.option("platform")
        self.outbox = Outbox(stack, self.option("claim_timeout_seconds"))
        self.sessions: list[str] = []
        self._clauses = clauses
        self._known = known_of(stack)

    def option(self, name: str) -> Any:
        return self.lab.option("callbacks", name)

    def require_tries(self, least: int) -> int:
        if (tries := self.option("max_tries")) < least:
            raise NotSupported(
                f"The check needs a target that tries an event at least {least} times (max_tries)."
            )
        return int(tries)

    def lacking(self, clause: str, seen: str) -> Exception:
        """The error for a missing prerequisite: a failure of its own clause, and `not_checked` for any other."""
        if clause in self._clauses:
            return AssertionError(seen)
        return NotSupported(f"The check depends on {clause}, which does not hold. {seen}.")

    def require_acceptance(self) -> None:
        if not self._known.accepts:
            self.send()

    def require_claims(self) -> None:
        """Holds one callback at the receiver, and looks at its row."""
        if self._known.claims:
            return
        message = new_message()
        with Gate() as gate:
            self.answer(message, Answer(gate=gate), Answer())
            sent = self.send(message)
            self.require_claim_of(self.wait_for_try(sent))
        self.settle(sent)
        self._known.claims = True

    def require_claim_of(self, held: Delivery) -> None:
        if (status := self.outbox.status(member(held, "event_id"))) == "claiming":
            return
        if held.aborted:
            raise Inconclusive("The sender gave up on a held callback. Give it a longer callback timeout.")
        raise self.lacking(CLAIMS, f"Expected the status 'claiming' while an event is sent, got '{status}'")

    @contextmanager
    def given_plain_order(self) -> Iterator[None]:
        """A failure inside counts only if the service keeps order when nothing goes wrong."""
        try:
            yield
        except WaitTimeout:
            raise
        except AssertionError:
            arrived = list(dict.fromkeys(types_of(self.settle(self.send(new_message(REFUND))))))
            if arrived != HANDOFF:
                raise self.lacking(KEEPS_ORDER, f"With no fault, events arrived as {arrived}") from None
            raise

    def wait(self, condition: Callable[[], object], what: str) -> None:
        """As the stack's `wait`, for what only a service that sends callbacks can bring about."""
        if self.stack.sink.deliveries() or not self._known.silence:
            try:
                self.stack.wait(condition, what)
            except WaitTimeout:
                if self.stack.sink.deliveries():
                    raise
                patience = self.stack.target.patience_seconds
                self._known.silence = f"Expected callbacks at {{callback_url}}, got none in {patience:g} s"
            else:
                return
        raise self.lacking(DELIVERS, self._known.silence)

    def within(self, seconds: float, condition: Callable[[], object]) -> bool:
        """Whether the condition comes true in time."""
        try:
            self.stack.wait(condition, "", seconds)
        except WaitTimeout:
            return False
        return True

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
        deadline = time.monotonic() + self.stack.target.patience_seconds
        while True:
            response = self.stack.http.request(method, url, content=body, headers=headers)
            if response.status_code != 429:
                return response
            if time.monotonic() > deadline:
                raise Inconclusive("The webhook keeps answering 429. Set or lower `requests_per_second`.")
            time.sleep(RATE_WINDOW_SECONDS)  # as a platform does: a rate limit is no fault

    def accepted(self, message: Message, response: httpx.Response) -> Sent:
        if response.status_code != 200 and not self._known.accepts:
            plain = self.post(new_message())
            if plain.status_code != 200:
                seen = f"Expected 200 for a plain signed message, got {plain.status_code}: {plain.text[:300]}"
                raise self.lacking(ACCEPTS, seen.strip())
        self._known.accepts = True
        assert response.status_code == 200, f"The webhook refused a good message: {response.text}"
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

    def is_accepted(self, parked: Parked) -> bool:
        """Whether the parked event has had its next try."""
        return self.tries(parked)[-1].answer.status == 200

    def wait_for_try(self, sent: Sent, number: int = 1) -> Delivery:
        def has_arrived() -> bool:
            if number > 1:
                self.outbox.hurry([sent.session_id])
            return len(self.tries(sent)) >= number

        self.wait(has_arrived, f"try {number} of {FIRST_EVENT}")
        return self.tries(sent)[number - 1]

    def settle(self, *sent: Sent) -> list[Delivery]:
        """Hurry their retries until nothing is outstanding, so that no more can arrive. Returns every try."""
        sessions = [each.session_id for each in sent]
        left = self.outbox.unfinished(sessions)

        def has_advanced() -> bool:
            self.outbox.hurry(sessions)
            return self.outbox.unfinished(sessions) < left

        while left:  # the patience is for each step, so that a service that polls slowly is no failure
            self.wait(has_advanced, f"{left} outstanding events to be delivered")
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
        self.wait(all_wait, "refused events to have the status 'retrying' and a later next_attempt_at")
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
    arrivals = f"Events arrived as {', '.join(str(kind) for _, kind in seen)}"
    for place, (got, due) in enumerate(zip_longest(seen, wanted, fillvalue=("", "nothing"))):
        if got != due:
            kind = f"{got[1]} again" if got in seen[:place] else got[1]
            kind = f"another message's {kind}" if got[1] == due[1] else kind
            raise AssertionError(f"Expected {due[1]} as event {place + 1}, got {kind}\n{arrivals}")
