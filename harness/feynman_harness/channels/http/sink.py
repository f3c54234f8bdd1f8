"""The callback receiver: one queue with one consumer, which records before it replies and never sorts."""

import asyncio
import hmac
import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from aiohttp import web

from feynman_harness.channels.http.calls import CALLBACKS, OutboundCall
from feynman_harness.channels.http.server import FakeServer, Gate, Scripts, hang_up, matches


@dataclass(frozen=True)
class Answer:
    """What the receiver does with one delivery: accept, fail (`status`), redirect, stall or hang up."""

    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b"{}"
    gate: Gate | None = None
    takes_seconds: float = 0
    """A slow receiver. To hold a delivery at a known point, use a gate."""
    hang_up: bool = False


@dataclass
class Delivery:
    method: str
    path: str
    headers: Mapping[str, str]
    body: bytes
    arrived_at: float
    """By time.monotonic()."""
    answer: Answer = field(default_factory=Answer)
    answered: bool = False
    aborted: bool = False
    """The sender hung up before the answer."""

    @cached_property
    def text(self) -> str:
        return self.body.decode(errors="replace")

    @cached_property
    def json(self) -> Any:
        """The parsed body, or None if it is not JSON."""
        try:
            return json.loads(self.body)
        except ValueError:
            return None


DeliveryFilter = str | Callable[[Delivery], bool]


class CallbackSink(FakeServer):
    def __init__(self, outbound: list[OutboundCall] | None = None) -> None:
        super().__init__(CALLBACKS, outbound)
        self._scripts: Scripts[Delivery, Answer | Callable[[Delivery], Answer]] = Scripts()
        self._deliveries: list[Delivery] = []

    def script(self, when: DeliveryFilter, *answers: Answer | Callable[[Delivery], Answer]) -> None:
        """Answer the deliveries that contain or satisfy `when`, in turn. All others get 200."""
        self._scripts.add(when, answers)

    def deliveries(self, when: DeliveryFilter = "") -> list[Delivery]:
        """Every request, refused and repeated ones too, in raw order of arrival."""
        return [delivery for delivery in list(self._deliveries) if matches(when, delivery)]

    def take_deliveries(self) -> list[Delivery]:
        """The deliveries so far, which are then forgotten, so that a long run does not grow."""
        taken = list(self._deliveries)
        del self._deliveries[: len(taken)]
        return taken

    async def handle(self, request: web.BaseRequest, call: OutboundCall) -> web.StreamResponse:
        # The event loop is the single consumer: nothing is awaited between a body's arrival and its record,
        # and only the reply waits, so a stalled delivery holds up no other.
        delivery = self._record(request, call.body)
        answer = delivery.answer
        try:
            if answer.gate:
                await answer.gate.opened()
            if answer.takes_seconds:
                await asyncio.sleep(answer.takes_seconds)
        except asyncio.CancelledError:
            delivery.aborted = True
            raise
        delivery.answered = True
        if answer.hang_up:
            return hang_up(request)
        return web.Response(status=answer.status, headers=answer.headers, body=answer.body)

    def _record(self, request: web.BaseRequest, body: bytes) -> Delivery:
        delivery = Delivery(request.method, request.path_qs, request.headers, body, time.monotonic())
        if answer := self._scripts.next_answer(delivery):
            delivery.answer = answer if isinstance(answer, Answer) else answer(delivery)
        self._deliveries.append(delivery)
        return delivery


def sign(secret: str, timestamp: str, body: bytes) -> str:
    """The usual signature of a webhook: the HMAC-SHA256 of its timestamp, a dot and its body, in hexadecimal."""
    return hmac.digest(secret.encode(), timestamp.encode() + b"." + body, "sha256").hex()
