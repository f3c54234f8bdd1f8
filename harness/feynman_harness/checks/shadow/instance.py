"""One launched variant, and what it has done since the last case."""

import time
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from fnmatch import fnmatchcase
from typing import Any

import httpx
import psycopg

from feynman_harness.channels.http.calls import CALLBACKS, MODEL, OutboundCall
from feynman_harness.channels.step import Step
from feynman_harness.compare.headers import meaningful, with_signatures_checked
from feynman_harness.compare.heartbeats import Heartbeats, is_touch
from feynman_harness.compare.observation import Observation, Window, commits_of, row_of
from feynman_harness.errors import NotSupported, UsageError
from feynman_harness.oracles.bookkeeping import queue_of
from feynman_harness.postgres.changes import Change, ChangeLog
from feynman_harness.postgres.successors import Renames
from feynman_harness.redaction import Redactor
from feynman_harness.scenario.case import Case, Response
from feynman_harness.scenario.client import Client, cookies_set_by
from feynman_harness.target.stack import Stack
from feynman_harness.trial.background import JITTER_SECONDS, Background, learn_background, touches_data
from feynman_harness.trial.idle import RESTLESS_SECONDS, IdleDetector
from feynman_harness.trial.step_log import StepLog
from feynman_harness.values import parse_body

# One look stands for no more time than this: the harness may itself have been kept off the CPU.
LONGEST_STRIDE = 0.1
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
        self._steps = StepLog()
        for channel in stack.channels:
            channel.install(self._steps)
        self._detector = IdleDetector(stack, self._steps)
        self._detector.wait_until_started(0)
        self.ignored_tables = [place.removeprefix("db.") for place in ignore if place[:3] == "db."]
        self.rows = ChangeLog(stack.db, self.ignored_tables)
        self.first_keys = self._drain_stores()
        """What its other stores held once it had started."""
        self.until = [query for query in until if self._can_ask(query)]
        self.background = Background()
        self.heartbeats = Heartbeats()
        self.counts: Counter[str] = Counter()
        """The case's effects so far, by pattern."""
        self.writes: Counter[str] = Counter()
        """All its writes so far, heartbeats too, by pattern."""
        self.touches = Heartbeats()
        """Those that only set times, and so may be heartbeats."""
        self.longest_pause_before_a_touch = 0.0
        self.idle = 0.0
        """For how long it has been idle in this case. Time in which it works or is starved does not count."""
        self.quiet = 0.0
        """The part of that since its last effect."""
        self.longest_pause = 0.0
        """In this case, the longest quiet that an effect then ended: a timer, or a poll."""
        self.answered_at = self.paused_at = 0.0
        """When it last answered, and when a pause last ended, by time.monotonic()."""
        self.may_have_new_tables = False
        self._changes: list[tuple[Change, float]] = []
        self._calls: list[OutboundCall] = []
        self._unprompted: list[Step] | None = []
        """Its steps before the first request."""
        self._beats: Counter[Hashable] = Counter()
        self._tables = self.rows.tables()
        self._was_idle = self._is_restless = False
        self._has_timers: bool | None = None
        self._started_at = self._looked_at = self._progressed_at = self._acted_at = time.monotonic()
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
        window, self.answered_at = Window(sent, time.time(), time.time()), time.monotonic()
        self._redactor.add([response.text, {"cookie": cookies_set_by(response)}])
        headers = meaningful(response.headers.multi_items(), self.stack.url)
        return Observation(response.status_code, Response.of(response).body, headers, window=window), response

    def begin(self) -> None:
        self.counts.clear()
        self._beats.clear()
        self.idle = self.quiet = self.longest_pause = 0
        self._was_idle, self._has_timers = False, None
        self._looked_at = self._progressed_at = time.monotonic()

    def look(self) -> None:
        self.stack.check_alive()
        # In this order: if it was idle, then all that it had done by then is collected below.
        is_calling = any(fake.is_busy for fake in (self.stack.model, self.stack.sink, *self.stack.upstreams))
        is_idle, now = not is_calling and (self._is_restless or self._detector.is_idle()), time.monotonic()
        stride = min(now - self._looked_at, LONGEST_STRIDE) if is_idle and self._was_idle else 0
        self.idle += stride
        if effects := self._collect():
            # A slow heartbeat must not pass for a timer, or the wait would grow until it never ends.
            if self.touches.keys() >= set(effects):
                self.longest_pause_before_a_touch = max(self.longest_pause_before_a_touch, self.quiet)
            elif self.quiet:
                self.longest_pause, self.paused_at = max(self.longest_pause, self.quiet), now
            self.quiet, self._acted_at = 0, time.monotonic()
        else:
            self.quiet += stride
        if effects or stride or is_calling:
            self._progressed_at = now
        elif now - self._progressed_at > RESTLESS_SECONDS:
            # It spins, or polls faster than a loaded machine can serve it. From now on the clock has to do.
            self._is_restless = True
        self._was_idle, self._looked_at = is_idle, now

    def says_done(self) -> bool:
        return all(self.stack.db.exists(query) for query in self.until)

    def may_act_later(self) -> bool:
        """Ask only while it is idle. A yes stands for the rest of the case, since asking is dear."""
        self._has_timers = self._has_timers or self._detector.may_act_later()
        return self._has_timers

    def silent_loops(self) -> list[float]:
        """The periods of the loops that could take up this case's writes, and have not run since the last."""
        ran = self._steps.last_success
        return [period for sql, period in self._loops().items() if ran.get(sql, 0) < self._acted_at]

    def longest_period(self) -> float:
        return max((period + JITTER_SECONDS for period in self._loops().values()), default=0)

    def may_repeat_soon(self) -> bool:
        """Before any request: whether a statement has run once, which may be the first turn of a slow loop."""
        counts = Counter(step.sql for step in self._unprompted or () if touches_data(step))
        return any(count == 1 and sql not in self.stack.wire.statements for sql, count in counts.items())

    def learn_background(self, suspects: Collection[str] = ()) -> None:
        """From all that it has done with no request. For the `suspects`, one such write is proof enough."""
        changes = [change for change, _ in self._changes]
        self.background = learn_background(
            self._unprompted or [], self._started_at, time.monotonic(), self.stack.wire.statements, changes
        )
        self._unprompted = None
        suspected = [c for c in changes if row_of(c).pattern(c.table, c.operation) in suspects]
        self.heartbeats.learn([*self.background.changes, *suspected])

    def look_wider(self) -> bool:
        """Take in tables that are new. True if there were any."""
        self.may_have_new_tables = False
        return self.rows.watch_new_tables()

    def finish(self, seen: Observation) -> Observation:
        """Move the effects that were collected into `seen`."""
        seen.writes = commits_of(self._changes)
        for call in self._calls:
            seen.calls.setdefault(call.upstream, []).append(self._shown(call))
        seen.model, seen.callbacks = seen.calls.pop(MODEL, []), seen.calls.pop(CALLBACKS, [])
        if seen.window:
            seen.window = seen.window._replace(ended=max(seen.window.ended, self._last_effect))
        self._changes, self._calls = [], []
        # The fakes and the step log keep records of their own, which a long run must not pile up.
        self.stack.model.take_calls()
        self.stack.sink.take_deliveries()
        self._steps.forget_all_but(self.background.periods)
        return seen

    def _loops(self) -> dict[str, float]:
        if not (self.background.periods and self.counts):
            return {}
        written = {pattern[3:].partition("(")[0].rpartition(":")[0] for pattern in self.counts}
        # Its statements use the names that a migration gave, and its changes those from before.
        written = {table for table in self._tables if self.renames.table(table) in written} | written
        return self.background.loops_for(written, self._tables)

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

    def _drain_stores(self) -> list[Change]:
        """BullMQ's keys are left out as its tables are: what they carry shows in what the job then does."""
        return [
            change
            for store in self.stack.stores
            for change in store.drain()
            if queue_of(change.table) != "BullMQ"
            and not any(fnmatchcase(change.table, pattern) for pattern in self.ignored_tables)
        ]

    def _collect(self) -> list[str]:
        """Take in what it has done, and return the patterns of what is no heartbeat."""
        steps = self._steps.take()
        self.may_have_new_tables |= any(step.tag.startswith(("CREATE", "DO", "CALL")) for step in steps)
        if self._unprompted is not None:
            self._unprompted += steps
        changes = list(map(self.renames.change, self.rows.drain()))
        changes += self._drain_stores()
        calls = list(self.stack.outbound)
        del self.stack.outbound[: len(calls)]
        now = time.time()
        self._changes += [(change, now) for change in changes]
        self._calls += calls
        effects = [call.upstream for call in calls]
        effects += filter(None, map(self._effect_of, changes))
        if effects:
            self._last_effect = now
        self.counts.update(effects)
        return effects

    def _effect_of(self, change: Change) -> str | None:
        row = row_of(change)
        pattern = row.pattern(change.table, change.operation)
        self.writes[pattern] += 1
        if change.before == change.after or self.heartbeats.covers(change.table, change.operation, row):
            return None
        if is_touch(row):
            self.touches.learn([change])
            # A heartbeat that begins only with the first request shows by going on and on at one row.
            beat = pattern, repr([value for name, value in row.values.items() if name not in row.changed])
            self._beats[beat] += bool(self.quiet)
            if self._beats[beat] == BEATS_IN_ONE_CASE:
                self.heartbeats.learn([change])
        return pattern
