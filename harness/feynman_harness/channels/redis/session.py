"""One connection through the Redis proxy. Its commands run one at a time, in the order in which they came."""

import asyncio
import re
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeVar

import hiredis

from feynman_harness.channels.peer import Closed
from feynman_harness.channels.redis.commands import Command, Commands, Kind, transaction_of
from feynman_harness.channels.redis.peer import Message, Peer, pack
from feynman_harness.channels.step import Action, Fault, Gate, Step

T = TypeVar("T")

FAULTS = (Fault.ERROR, Fault.CUT_BEFORE, Fault.LOST_ACK, Fault.KILL)
INJECTED_ERROR = b"-ERR This error was injected by feynman\r\n"
INJECTED_ABORT = b"-EXECABORT This error was injected by feynman\r\n"
NO_SILENT_MODE = b"-ERR feynman's proxy does not support CLIENT REPLY\r\n"
PUBLISHED = (b"message", b"pmessage", b"smessage")
WRITE_COUNT = re.compile(rb"rdb_changes_since_last_save:(\d+)")


@dataclass
class Controls:
    """What the sessions of one proxy share."""

    commands: Commands
    observer: Peer
    """The proxy's own connection to the server."""
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    """The server counts all clients' writes together, so whoever may write must hold this."""
    gate: Gate | None = None
    wake_ups_held: asyncio.Event | None = None
    """While there is one, what a blocking read has taken waits for it."""

    async def write_count(self) -> list[bytes]:
        return WRITE_COUNT.findall(await self.observer.ask("INFO", "persistence"))


class Session:
    def __init__(self, controls: Controls, connect: Callable[[Peer], Awaitable[object]]) -> None:
        self.client = Peer(is_client=True)
        self._server = Peer()
        self._controls = controls
        self._connect = connect
        self._queued: list[Command] | None = None
        """The commands since MULTI; None outside a transaction."""
        self._is_working = self._is_parked = self._is_subscribed = self._expects_reply = False
        self._fence: bytes | None = None
        self._waiting: asyncio.Task[object] | None = None
        self.client.on_close = self._stop_waiting
        self._server.diverts = self._pass_on_unasked

    @property
    def is_busy(self) -> bool:
        has_work = self._is_working or bool(self.client.inbox) or self._queued is not None
        return has_work and not self._is_parked

    async def run(self) -> None:
        try:
            await self._connect(self._server)
            self._server.on_close = self.client.close
            try:
                while True:
                    request = await self.client.receive()
                    self._is_working = True
                    await self._serve(request)
                    self._is_working = False
            finally:
                self._server.close()
        except (Closed, OSError):
            pass
        finally:
            self.client.close()

    async def _serve(self, request: Message) -> None:
        words = request.value
        if not words:
            return  # the server does not answer an empty line either
        if not all(isinstance(word, bytes) for word in words):
            raise Closed
        verb, command = words[0].lower(), self._controls.commands.classify(words)
        if verb == b"client" and b"".join(words[1:2]).lower() == b"reply":
            self.client.send(NO_SILENT_MODE)
        elif self._queued is not None and verb == b"exec":
            await self._run(request, transaction_of(self._queued))
            self._queued = None
        elif self._queued is not None or verb in (b"multi", b"reset"):
            await self._follow_transaction(request, verb, command)
        elif verb.endswith(b"subscribe"):
            await self._change_subscriptions(request)
        elif command.kind is Kind.BLOCKING:
            await self._block(request)
        else:
            await self._run(request, command)

    async def _follow_transaction(self, request: Message, verb: bytes, command: Command) -> None:
        reply = await self._exchange(request.raw)
        if verb in (b"discard", b"reset"):
            self._queued, self._is_subscribed = None, False
        elif self._queued is not None:
            self._queued.append(command)
        elif reply.value == b"OK":
            self._queued = []
        self.client.send(reply.raw)

    async def _run(self, request: Message, command: Command) -> None:
        gate = self._controls.gate
        if gate is None or command.kind is Kind.OTHER:
            self.client.send((await self._exchange(request.raw)).raw)
            return
        step = Step.atomic("redis", command.name, self.client.remote_port, FAULTS)
        step.sent_at = request.arrived_at
        step.queued_behind = lambda: [queued.arrived_at for queued in self.client.inbox.copy()]
        action = await self._wait(gate.before(step), parked=True)
        if action is not Action.PASS:
            await self._refuse(action)
            return
        if command.kind is Kind.READ:
            reply = await self._exchange(request.raw)
        else:
            async with self._controls.turn:
                count = await self._controls.write_count()
                reply = await self._exchange(request.raw)
                step.wrote = await self._controls.write_count() != count
        step.rows = int(step.wrote or (command.kind is Kind.READ and bool(reply.value)))
        if isinstance(reply.value, hiredis.ReplyError):
            step.error = str(reply.value).partition(" ")[0]
        action = await self._wait(gate.after(step), parked=False)
        if action in (Action.PASS, Action.ANSWER_AND_CUT):
            self.client.send(reply.raw)
        if action is not Action.PASS:
            raise Closed

    async def _refuse(self, action: Action) -> None:
        if action is not Action.FAIL:
            raise Closed
        if self._queued is not None:
            await self._exchange(pack("DISCARD"))
        self.client.send(INJECTED_ERROR if self._queued is None else INJECTED_ABORT)

    async def _block(self, request: Message) -> None:
        async with self._controls.turn:  # it may pop at once, which must not count as another's write
            self._expects_reply = True
            self._server.send(request.raw)
            await self._controls.observer.ask("PING")
        reply = await self._wait(self._server.receive(), parked=True)
        if reply.value and (held := self._controls.wake_ups_held):
            await self._wait(held.wait(), parked=True)
        self.client.send(reply.raw)

    async def _change_subscriptions(self, request: Message) -> None:
        """These get any number of replies, so a PING of our own marks their end."""
        self._fence = secrets.token_hex(8).encode()
        await self._exchange(request.raw + pack("PING", self._fence))

    async def _exchange(self, raw: bytes) -> Message:
        self._expects_reply = True
        self._server.send(raw)
        return await self._server.receive()

    def _pass_on_unasked(self, message: Message) -> bool:
        """Sends the client at once whatever is not the reply that `_exchange` waits for."""
        value = message.value
        if self._fence:
            is_reply = self._fence in message.raw
            if is_reply:  # only a subscribed RESP2 connection answers PING with a list
                self._fence, self._is_subscribed = None, isinstance(value, list)
        else:
            is_published = self._is_subscribed and isinstance(value, list) and value[0] in PUBLISHED
            is_reply = self._expects_reply and not is_published and not message.raw.startswith(b">")
        if is_reply:
            self._expects_reply = False
        else:
            self.client.send(message.raw)
        return not is_reply

    async def _wait(self, pending: Awaitable[T], *, parked: bool) -> T:
        """A wait that ends the session if the client is gone. What needs no waiting is still done for it."""
        self._waiting, self._is_parked = asyncio.current_task(), parked
        if self.client.closed:
            asyncio.get_running_loop().call_soon(self._stop_waiting)
        try:
            return await pending
        finally:
            self._waiting, self._is_parked = None, False

    def _stop_waiting(self) -> None:
        if self._waiting:
            self._waiting.cancel()
