"""One launched variant, and what it has done since the last case."""

import time
from collections import Counter
from collections.abc import Hashable, Sequence

import httpx
import psycopg

from feynman_harness.channels.http.model import Call
from feynman_harness.channels.http.sink import Delivery
from feynman_harness.compare.heartbeats import Heartbeats
from feynman_harness.compare.observation import Observation, row_of, writes_of
from feynman_harness.errors import NotSupported, UsageError
from feynman_harness.postgres.changes import Change, ChangeLog
from feynman_harness.redaction import Redactor
from feynman_harness.scenario.case import Case, Response
from feynman_harness.scenario.client import Client, cookies_set_by
from feynman_harness.target.stack import Stack
from feynman_harness.trial.activity import Activity
from feynman_harness.values import parse_body

# One look stands for no more time than this: the harness may itself have been kept off the CPU.
LONGEST_STRIDE = 0.1
RESTLESS_SECONDS = 15
UNPROMPTED_AFTER = 0.5


class Side:
    def __init__(
        self, name: str, stack: Stack, redactor: Redactor, until: Sequence[str], ignore: Sequence[str]
    ) -> None:
        self.name = name
        self.stack = stack
        self.client = Client(stack)
        self._redactor = redactor
        self.log = ChangeLog(stack.db, [place.removeprefix("db.") for place in ignore if place[:3] == "db."])
        self.heartbeats = Heartbeats()
        self.counts: Counter[str] = Counter()
        """The case's effects so far, by pattern."""
        self.idle = 0.0
        """For how long it has been idle in this case. Time in which it works or is starved does not count."""
        self.quiet = 0.0
        """The part of that since its last effect."""
        self.longest_pause = 0.0
        """In this case, the longest quiet that an effect then ended: a timer, or a poll."""
        self.until = [query for query in until if self._can_ask(query)]
        self.activity = Activity(stack)
        self._changes: list[Change] = []
        self._calls: list[Call] = []
        self._deliveries: list[Delivery] = []
        self._was_idle = self._is_restless = False
        self._looked_at = self._progressed_at = time.monotonic()

    @property
    def shape(self) -> Hashable:
        return frozenset(self.counts.items())

    def send(self, case: Case) -> tuple[Observation, httpx.Response | None]:
        try:
            response = self.client.send(case)
        except httpx.TransportError as error:
            is_late = isinstance(error, httpx.TimeoutException)
            return Observation("no answer in time" if is_late else "no answer"), None
        self._redactor.add([response.text, {"cookie": cookies_set_by(response)}])
        headers = {
            "content-type": response.headers.get("content-type", "").partition(";")[0].lower(),
            "location": response.headers.get("location", "").removeprefix(self.stack.url),
        }
        present = {name: value for name, value in headers.items() if value}
        return Observation(response.status_code, Response.of(response).body, present), response

    def begin(self) -> None:
        self.counts.clear()
        self.idle = self.quiet = self.longest_pause = 0
        self._was_idle = False
        self._looked_at = self._progressed_at = time.monotonic()

    def look(self) -> None:
        self.stack.check_alive()
        # In this order: if it was idle, then all that it had done by then is collected below.
        is_calling = self._has_open_call()
        is_idle = not is_calling and (self._is_restless or not self.activity.is_busy())
        now = time.monotonic()
        stride = min(now - self._looked_at, LONGEST_STRIDE) if is_idle and self._was_idle else 0
        self.idle += stride
        if has_acted := self._collect():
            self.longest_pause, self.quiet = max(self.longest_pause, self.quiet), 0
        else:
            self.quiet += stride
        if has_acted or is_calling or stride:
            self._progressed_at = now
        elif now - self._progressed_at > RESTLESS_SECONDS:
            self._is_restless = True  # it spins, so from now on the clock has to do
        self._was_idle, self._looked_at = is_idle, now

    def says_done(self) -> bool:
        return all(self.stack.db.exists(query) for query in self.until)

    def take_for_heartbeat(self, pattern: str) -> None:
        # An update's pattern, which names its columns, is narrow enough, and has no samples here.
        changes = [change for change in self._changes if pattern == f"db.{change.table}:{change.operation}"]
        self.heartbeats.add(pattern, [row_of(change).values for change in changes])

    def look_wider(self) -> bool:
        """Take in processes and tables that are new. True if there were such tables."""
        self.activity.find_processes()
        return self.log.watch_new_tables()

    def finish(self, seen: Observation) -> Observation:
        """Move the effects that were collected into `seen`."""
        seen.writes = writes_of(self._changes)
        seen.model = [call.body for call in self._calls]
        seen.callbacks = [
            {"request": f"{delivery.method} {delivery.path}", "body": parse_body(delivery.body)}
            for delivery in self._deliveries
        ]
        self._changes, self._calls, self._deliveries = [], [], []
        return seen

    def _can_ask(self, query: str) -> bool:
        try:
            self.stack.db.exists(query)
        except NotSupported:  # a pack's query, over a relation that this target lacks
            return False
        except (psycopg.ProgrammingError, psycopg.DataError) as error:
            reason = error.diag.message_primary or error
            raise UsageError(f"shadow.until fails on the variant '{self.name}': {reason}") from error
        return True

    def _has_open_call(self) -> bool:
        exchanges: list[Call | Delivery] = [*self._calls, *self._deliveries]
        return any(not (exchange.answered or exchange.aborted) for exchange in exchanges)

    def _collect(self) -> bool:
        changes = self.log.drain()
        calls, deliveries = self.stack.model.take_calls(), self.stack.sink.take_deliveries()
        self.stack.outbound.clear()
        self._changes += changes
        self._calls += calls
        self._deliveries += deliveries
        effects = ["model"] * len(calls) + ["callbacks"] * len(deliveries)
        for change in changes:
            row = row_of(change)
            pattern = row.pattern(change.table, change.operation)
            if row.is_touch:
                if self.quiet > UNPROMPTED_AFTER and row.changed:
                    self.heartbeats.add(pattern)
            elif not self.heartbeats.covers(change.table, change.operation, row):
                effects.append(pattern)
        self.counts.update(effects)
        return bool(effects)
