"""One launched variant, and what it has done since the last case."""

import time
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import httpx
import psycopg

from feynman_harness.channels.http.calls import CALLBACKS, MODEL, OutboundCall
from feynman_harness.channels.http.model import Call
from feynman_harness.channels.http.sink import Delivery
from feynman_harness.compare.headers import meaningful, with_signatures_checked
from feynman_harness.compare.heartbeats import Heartbeats, is_touch
from feynman_harness.compare.observation import Observation, Window, commits_of, row_of
from feynman_harness.errors import NotSupported, UsageError
from feynman_harness.postgres.changes import Change, ChangeLog
from feynman_harness.postgres.successors import Renames
from feynman_harness.redaction import Redactor
from feynman_harness.scenario.case import Case, Response
from feynman_harness.scenario.client import Client, cookies_set_by
from feynman_harness.target.stack import Stack
from feynman_harness.trial.activity import Activity
from feynman_harness.values import parse_body

# One look stands for no more time than this: the harness may itself have been kept off the CPU.
LONGEST_STRIDE = 0.1
RESTLESS_SECONDS = 15
BEATS_IN_ONE_CASE = 5


class Instance:
    def __init__(
        self,
        name: str,
        stack: Stack,
        redactor: Redactor,
        until: Sequence[str],
        ignore: Sequence[str],
        renames: Renames,
    ) -> None:
        self.name = name
        self.stack = stack
        self.renames = renames
        self.client = Client(stack)
        self._redactor = redactor
        self.ignored_tables = [place.removeprefix("db.") for place in ignore if place[:3] == "db."]
        self.log = ChangeLog(stack.db, self.ignored_tables)
        self.first_keys = [change for store in stack.stores for change in store.drain()]
        """What its other stores held once it had started."""
        self.heartbeats = Heartbeats()
        self.counts: Counter[str] = Counter()
        """The case's effects so far, by pattern."""
        self.touches: set[str] = set()
        """The patterns of all updates so far that only set times."""
        self.idle = 0.0
        """For how long it has been idle in this case. Time in which it works or is starved does not count."""
        self.quiet = 0.0
        """The part of that since its last effect."""
        self.longest_pause = 0.0
        """In this case, the longest quiet that an effect then ended: a timer, or a poll."""
        self.until = [query for query in until if self._can_ask(query)]
        self.activity = Activity(stack)
        self._changes: list[tuple[Change, float]] = []
        self._calls: list[OutboundCall] = []
        self._exchanges: list[Call | Delivery] = []
        self._beats: Counter[str] = Counter()
        self._was_idle = self._is_restless = False
        self._looked_at = self._progressed_at = time.monotonic()
        self._last_effect = 0.0

    @property
    def shape(self) -> Hashable:
        return frozenset(self.counts.items())

    def send(self, case: Case) -> tuple[Observation, httpx.Response | None]:
        sent = time.time()
        try:
            response = self.client.send(case)
        except httpx.TransportError as error:
            status = "no answer in time" if isinstance(error, httpx.TimeoutException) else "no answer"
            return Observation(status, window=Window(sent, time.time(), time.time())), None
        window = Window(sent, time.time(), time.time())
        self._redactor.add([response.text, {"cookie": cookies_set_by(response)}])
        headers = meaningful(response.headers.multi_items(), self.stack.url)
        body = Response.of(response).body
        return Observation(response.status_code, body, headers, window=window), response

    def begin(self) -> None:
        self.counts.clear()
        self._beats.clear()
        self.idle = self.quiet = self.longest_pause = 0
        self._was_idle = False
        self._looked_at = self._progressed_at = time.monotonic()

    def look(self) -> None:
        self.stack.check_alive()
        # In this order: if it was idle, then all that it had done by then is collected below.
        is_calling = any(not (exchange.answered or exchange.aborted) for exchange in self._exchanges)
        is_idle = not is_calling and (self._is_restless or not self.activity.is_busy())
        now = time.monotonic()
        stride = min(now - self._looked_at, LONGEST_STRIDE) if is_idle and self._was_idle else 0
        self.idle += stride
        if effects := self._collect():
            # A slow heartbeat must not pass for a timer, or the wait would grow until it never ends.
            if not self.touches.issuperset(effects):
                self.longest_pause = max(self.longest_pause, self.quiet)
            self.quiet = 0
        else:
            self.quiet += stride
        if effects or is_calling or stride:
            self._progressed_at = now
        elif now - self._progressed_at > RESTLESS_SECONDS:
            self._is_restless = True  # it spins, so from now on the clock has to do
        self._was_idle, self._looked_at = is_idle, now

    def says_done(self) -> bool:
        return all(self.stack.db.exists(query) for query in self.until)

    def take_for_heartbeat(self, pattern: str) -> None:
        # An update's pattern, which names its columns, is narrow enough, and has no samples here.
        changes = [c for c, _ in self._changes if pattern == f"db.{c.table}:{c.operation}"]
        self.heartbeats.add(pattern, [row_of(change).values for change in changes])

    def look_wider(self) -> bool:
        """Take in processes and tables that are new. True if there were such tables."""
        self.activity.find_processes()
        return self.log.watch_new_tables()

    def finish(self, seen: Observation) -> Observation:
        """Move the effects that were collected into `seen`."""
        seen.writes = commits_of(self._changes)
        for call in self._calls:
            seen.calls.setdefault(call.upstream, []).append(self._shown(call))
        seen.model, seen.callbacks = seen.calls.pop(MODEL, []), seen.calls.pop(CALLBACKS, [])
        if seen.window:
            seen.window = seen.window._replace(ended=max(seen.window.ended, self._last_effect))
        self._changes, self._calls, self._exchanges = [], [], []
        return seen

    def _shown(self, call: OutboundCall) -> Any:
        secret = self.stack.secrets.planted["callback_secret"]
        headers = with_signatures_checked(meaningful(call.headers.items()), call.body, secret)
        self._redactor.add(headers)
        body = parse_body(call.body)
        if call.upstream == MODEL and isinstance(body, dict):
            return {**body, "headers": headers}
        return {"request": f"{call.method} {call.path}", "headers": headers, "body": body}

    def _can_ask(self, query: str) -> bool:
        try:
            self.stack.db.exists(query)
        except NotSupported:  # a pack's query, over a relation that this target lacks
            return False
        except (psycopg.ProgrammingError, psycopg.DataError) as error:
            reason = error.diag.message_primary or error
            raise UsageError(f"shadow.until fails on the variant '{self.name}': {reason}") from error
        return True

    def _collect(self) -> list[str]:
        """Take in what it has done, and return the patterns of what is no heartbeat."""
        changes = list(map(self.renames.change, self.log.drain()))
        changes += [change for store in self.stack.stores for change in store.drain()]
        calls = list(self.stack.outbound)
        del self.stack.outbound[: len(calls)]
        self._exchanges += [*self.stack.model.take_calls(), *self.stack.sink.take_deliveries()]
        now = time.time()
        self._changes += [(change, now) for change in changes]
        self._calls += calls
        effects = [call.upstream for call in calls]
        for change in changes:
            row = row_of(change)
            pattern = row.pattern(change.table, change.operation)
            is_void = change.operation == "update" and not row.changed
            if not (is_void or self.heartbeats.covers(change.table, change.operation, row)):
                effects.append(pattern)
                if is_touch(row):
                    self.touches.add(pattern)
        # One that begins only with the first request shows by going on and on by itself.
        if self.quiet and self.touches.issuperset(effects):
            self._beats.update(set(effects))
            for pattern in set(effects):
                if self._beats[pattern] >= BEATS_IN_ONE_CASE:
                    self.heartbeats.add(pattern)
        if effects:
            self._last_effect = now
        self.counts.update(effects)
        return effects
