"""The loop that moves events from an outbox to their handler."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from time import monotonic
from uuid import UUID, uuid4

import structlog

from feynman_engine.db.connection import Database
from feynman_engine.outbox.columns import Status
from feynman_engine.outbox.listener import back_off, listen
from feynman_engine.outbox.policy import DELIVERED, EXPIRED, INTERRUPTED, Event, Outcome, Policy, Settlement
from feynman_engine.outbox.store import Outbox

log = structlog.get_logger()

Handler = Callable[[Sequence[Event]], Awaitable[Outcome | None]]

_HAND_BACK_SECONDS = 2


class Relay:
    """Handlers run concurrently, and one loop does all the database work between them.

    Whatever finishes during one round trip is therefore written back together in the next. The handler
    gets one event a call, or with `batched` a whole claim; returning None means delivered.
    """

    def __init__(
        self, db: Database, outbox: Outbox, handler: Handler, policy: Policy, *, batched: bool = False
    ) -> None:
        self.db = db
        self.outbox = outbox
        self._handler = handler
        self._policy = policy
        self._batched = batched
        self._woken = asyncio.Event()
        self._stopping = False
        self._in_flight: dict[asyncio.Task[Outcome | None], Sequence[Event]] = {}
        self._unwritten: list[Settlement] = []
        self._unanswered_claim: UUID | None = None
        self._suspects_due = False
        self._suspects_turn = True
        self._sweep_at = 0.0
        self._renew_at = 0.0

    @property
    def _busy(self) -> list[Event]:
        return [event for events in self._in_flight.values() for event in events]

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """Claim no more. `run` returns once everything in flight is written back."""
        self._stopping = True
        self.wake()

    def interrupt(self) -> None:
        for task in self._in_flight:
            task.cancel()

    async def run(self) -> None:
        failures = 0
        while not self._stopping or self._in_flight or self._unwritten:
            self._woken.clear()
            try:
                await self.run_once()
            except Exception as error:
                log.warning("outbox_round_failed", outbox=self.outbox.table.name, exc_info=error)
                failures += 1
                await back_off(failures)
            else:
                failures = 0
                await self._rest()

    async def run_once(self) -> None:
        await self._write_back()
        await self._renew_claims()
        if self._stopping:
            return
        if self._unanswered_claim:
            # The claim may have committed with only its answer lost. Its events need not wait to expire.
            self._start(await self.outbox.claimed_with(self.db, self._unanswered_claim))
        if monotonic() >= self._sweep_at:
            await self._release_stale_claims()
        await self._claim()

    async def _rest(self) -> None:
        if self._stopping and not self._in_flight:
            return
        if self._policy.gather_for and len(self._busy) > 1:
            await asyncio.sleep(self._policy.gather_for)
        until = monotonic() + self._policy.poll_interval
        if not self._stopping:
            until = min(until, self._sweep_at)
        if self._in_flight:
            until = min(until, self._renew_at)
        with suppress(TimeoutError):
            async with asyncio.timeout(until - monotonic()):
                await self._woken.wait()

    async def _write_back(self) -> None:
        """After an error the outcomes stay here for the next round, so that nothing is sent again."""
        batch = self._unwritten.copy()
        if not batch:
            return
        refused = len(batch) - await self.outbox.settle(self.db, batch)
        del self._unwritten[: len(batch)]
        name = self.outbox.table.name
        if refused:
            log.warning("outbox_write_back_refused", outbox=name, events=refused)
        for settlement in batch:
            if settlement.status is not Status.DELIVERED:
                log.warning(
                    "outbox_attempt_failed",
                    outbox=name,
                    event_id=str(settlement.id),
                    error=settlement.error,
                    next=settlement.status.value,
                )
        for wait in {settlement.retry_in for settlement in batch if settlement.retry_in}:
            asyncio.get_running_loop().call_later(wait, self.wake)

    async def _renew_claims(self) -> None:
        if self._in_flight and monotonic() >= self._renew_at:
            tokens = {events[0].claim_token for events in self._in_flight.values()}
            await self.outbox.renew(self.db, list(tokens))
            self._schedule_renewal()

    def _schedule_renewal(self) -> None:
        self._renew_at = monotonic() + self._policy.claim_timeout / 3

    async def _release_stale_claims(self) -> None:
        """A release is a write-back on behalf of the missing worker, through the same fence."""
        while stale := await self.outbox.stale_claims(self.db, self._policy.claim_timeout):
            self._unwritten.extend(self._policy.decide(event, EXPIRED) for event in stale)
            await self._write_back()
        self._suspects_due = await self.outbox.has_suspects(self.db)
        self._sweep_at = monotonic() + self._policy.sweep_interval

    async def _claim(self) -> None:
        """A suspect runs alone, so that if it kills the worker again no other event pays an attempt (C4).

        Suspects and other events take turns, or the leavings of one crash would hold up everything.
        """
        busy = self._busy
        if any(event.suspect for event in busy):
            return
        if self._suspects_due and self._suspects_turn:
            if busy or self._unwritten:
                return
            self._suspects_due = await self._claim_up_to(1, suspects=True)
            if self._suspects_due:
                self._suspects_turn = False
                return
        free_senders = self._policy.senders - len(busy) - len(self._unwritten)
        if free_senders > 0:
            await self._claim_up_to(free_senders, suspects=False)
            self._suspects_turn = True
            if self._suspects_due:
                self.wake()

    async def _claim_up_to(self, limit: int, *, suspects: bool) -> bool:
        self._unanswered_claim = uuid4()
        events = await self.outbox.claim(self.db, self._unanswered_claim, limit, suspects=suspects)
        self._start(events)
        return bool(events)

    def _start(self, events: Sequence[Event]) -> None:
        self._unanswered_claim = None
        if not events:
            return
        if not self._in_flight:
            self._schedule_renewal()
        for group in [events] if self._batched else [[event] for event in events]:
            task = asyncio.ensure_future(self._handler(group))
            self._in_flight[task] = group
            task.add_done_callback(self._finish)

    def _finish(self, task: asyncio.Task[Outcome | None]) -> None:
        if task.cancelled():
            outcome = INTERRUPTED
        elif error := task.exception():
            # Only the type: an exception's text can quote a credential or a learner.
            outcome = Outcome(f"handler raised {type(error).__name__}")
        else:
            outcome = task.result() or DELIVERED
        self._unwritten.extend(self._policy.decide(event, outcome) for event in self._in_flight.pop(task))
        self.wake()


@asynccontextmanager
async def running(relays: Sequence[Relay], *, grace_seconds: float) -> AsyncIterator[None]:
    """Run relays of one database, each in its own loop. When this exits, none uses the database (C7).

    Handlers get `grace_seconds` to finish. Then they are cancelled and their events handed back.
    """
    if not relays:
        yield
        return
    channels = [(relay.outbox.table.name, relay.outbox.lane, relay.wake) for relay in relays]
    listener = asyncio.create_task(listen(relays[0].db, channels))
    loops = [asyncio.create_task(relay.run()) for relay in relays]
    try:
        yield
    finally:
        listener.cancel()
        for relay in relays:
            relay.stop()
        try:
            await asyncio.wait(loops, timeout=grace_seconds)
            for relay in relays:
                relay.interrupt()
            await asyncio.wait(loops, timeout=_HAND_BACK_SECONDS)
        finally:
            for relay, loop in zip(relays, loops, strict=True):
                relay.interrupt()
                loop.cancel()
            await asyncio.gather(listener, *loops, return_exceptions=True)
