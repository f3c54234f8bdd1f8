"""Watching for what a service does by itself, while the other checks go on.

Two services are left alone. One has had no request, so all that it does is background. The other has had every
request once, so whatever more it writes is late work: that of a slow poll, or of a timer.
"""

import threading
import time
from collections.abc import Callable, Collection
from dataclasses import replace

from feynman_harness.channels.postgres.sql import may_write, names
from feynman_harness.channels.step import Step
from feynman_harness.postgres.changes import Change
from feynman_harness.trial.background import (
    LONG_WATCH_SECONDS,
    SLOW_LOOP_SECONDS,
    Background,
    learn_background,
    table_words,
)
from feynman_harness.trial.service import LiveService
from feynman_harness.waiting import happens

SHORT_WATCH_SECONDS = 1.1
"""Long enough to see a loop that polls each second."""
DEAR_STEPS_A_SECOND = 10
CHAIN_SECONDS = 1
"""A write that follows another this soon belongs to the same piece of work."""


class Watch:
    def __init__(self, control: LiveService) -> None:
        self._control = control
        self._target = control.lab.target
        self._lock = threading.Lock()
        self._began = self._ended = 0.0
        self._changes: list[Change] = []
        self._witness: LiveService | None = None
        self._first_request = self._last_request = 0.0
        self._written: set[str] = set()
        self._is_done: Callable[[], bool] | None = None
        self._late = Background()

    @property
    def is_following(self) -> bool:
        return self._witness is not None

    def begin(self) -> None:
        """Start the service that gets no request, and watch it for long enough to know its quick loops."""
        if not self._began:
            self._control.boot()
            self._control.log.take()
            self._began = time.monotonic()
            happens(
                lambda: False, SHORT_WATCH_SECONDS
            )  # how often a service polls cannot be asked, only seen

    def follow(
        self, witness: LiveService, since: float, written: Collection[str], is_done: Callable[[], bool] | None
    ) -> None:
        """`witness` has had every request `since` then. `is_done` is the operations' own word, if they all have one."""
        if self._late != Background():
            return  # the watch is over, and what it found is known
        self._witness, self._written, self._is_done = witness, table_words(written), is_done
        self._first_request, self._last_request = since, time.monotonic()
        witness.log.take()

    def background(self) -> Background:
        """All that is known by now."""
        if not self._began:
            return Background()
        with self._lock:
            control = self._control
            self._changes += control.drain()
            steps, now = list(control.log.steps), self._ended or time.monotonic()
            learnt = learn_background(steps, self._began, now, control.boot_statements, self._changes)
        return replace(learnt, delay=self._late.delay, slow_workers=self._late.slow_workers)

    def is_over(self) -> bool:
        """Whether every loop that could read what the requests wrote has had its turn, or the time for it is up."""
        if not self._witness:
            return True
        target, now = self._target, time.monotonic()
        waited = now - max(self._last_request, self._began)
        is_told = self._is_done is not None and self._is_done()
        if waited < (SHORT_WATCH_SECONDS if is_told else target.background_seconds or LONG_WATCH_SECONDS):
            return False
        if waited > target.patience_seconds + 1:
            return True
        periods, ran = self.background().periods, self._witness.log.last_success
        first_seen = {step.sql: step.finished_at for step in reversed(list(self._control.log.steps))}
        # A worker often polls once as it starts. Nothing tells that from a query which is made only then.
        at_boot = () if is_told or target.background_seconds else self._control.boot_statements
        for sql in filter(self._could_find_work, {*first_seen, *at_boot}):
            if sql in periods:
                is_awaited = not is_told and ran.get(sql, 0) < self._last_request
            elif sql in first_seen:
                is_awaited = now - self._began < 2.2 * (first_seen[sql] - self._began) + 1
            else:
                is_awaited = " where " in sql.lower() and not sql.lower().startswith("insert")
            if is_awaited:
                return False
        return True

    def finds_late_work(self) -> bool:
        """Ends the watch. True if the checks so far have not waited for all of the work."""
        witness, self._witness = self._witness, None
        if not witness:
            return False
        background = self.background()
        unprompted = {step.sql for step in list(self._control.log.steps) if step.wrote}
        workers, delay, last_sign = set[str](), 0.0, self._last_request
        poll: Step | None = None
        for step in witness.log.take():
            if background.finds_work(step):
                poll, last_sign = step, step.finished_at
            if step.wrote and step.sql not in unprompted:
                if step.finished_at > last_sign + CHAIN_SECONDS:
                    delay = step.finished_at - self._first_request + CHAIN_SECONDS
                elif poll and background.periods[poll.sql] > SLOW_LOOP_SECONDS:
                    workers.add(poll.sql)
                last_sign = step.finished_at
        witness.close()
        self._late = Background(delay=delay, slow_workers=frozenset(workers))
        return bool(delay or workers)

    def end_if_dear(self) -> None:
        """A quiet service is watched to the end, for its slowest heartbeats. One that polls hard costs too much."""
        age = time.monotonic() - self._began
        if self._began and not self._ended and age > LONG_WATCH_SECONDS:
            with self._lock:
                if self._control.log.count > DEAR_STEPS_A_SECOND * age:
                    self._changes += self._control.drain()
                    self._ended = time.monotonic()
                    self._control.close()

    def _could_find_work(self, sql: str) -> bool:
        return may_write(sql) and bool(names(sql) & self._written)
