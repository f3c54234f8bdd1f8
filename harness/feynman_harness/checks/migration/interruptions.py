"""Where a migration is interrupted, and the gate that does it.

An interruption rolls back the open transaction, so what it leaves depends only on how many have committed. One
kill after each commit therefore stands for a kill at any statement.
"""

import asyncio
import signal
import threading
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

from feynman_harness.channels.postgres.inspection import Inspector
from feynman_harness.channels.postgres.sql import first_word, names, shape
from feynman_harness.channels.step import Action, Gate, Step
from feynman_harness.postgres.database import Database
from feynman_harness.target.stack import Stack
from feynman_harness.trial.migration_history import Executed, MigrationRun
from feynman_harness.trial.naming import digest
from feynman_harness.waiting import happens

MOST_ERRORS = 8
WORDS = {
    "kill": "a kill after the commit of",
    "error": "an SQL error at",
    "half-way": "a kill half-way through",
}


@dataclass(frozen=True)
class Interruption:
    kind: Literal["kill", "error", "half-way"]
    at: Executed

    @property
    def id(self) -> str:
        return digest(self.kind, self.at.name, self.at.index)

    def __str__(self) -> str:
        return f"{WORDS[self.kind]} `{self.at.label}`"


def interruptions_of(clean: MigrationRun) -> tuple[list[Interruption], int]:
    """In the migration's order, and how many were left out as repeats or for their number.

    An error is tried too, since a tool may handle it in its own way: carry on, or leave a mark.
    """
    alike: defaultdict[tuple[str, ...], list[list[Executed]]] = defaultdict(list)
    every = [[s for s in transaction if s.changes] for transaction in clean.transactions()]
    for changes in every:
        alike[tuple(dict.fromkeys(statement.label for statement in changes))].append(changes)
    repeats = {
        id(changes) for group in alike.values() for changes in group[2:-1]
    }  # the batches of a backfill
    chosen = [changes for changes in every if id(changes) not in repeats]
    stride, found, left_out = -(-len(chosen) // MOST_ERRORS), [], 2 * len(repeats)
    for place, changes in enumerate(chosen):
        first = changes[0]
        # A kill cannot part the commits of one message, so there only an error reaches what lies between.
        is_inside_a_message = place > 0 and chosen[place - 1][0].name == first.name
        if place % stride == 0 or is_inside_a_message:
            found.append(Interruption("error", changes[-1]))
        else:
            left_out += 1
        if _builds_an_index_concurrently(first):
            found.append(Interruption("half-way", first))
        if not is_inside_a_message:
            found.append(Interruption("kill", first))
    return found, left_out


def _builds_an_index_concurrently(statement: Executed) -> bool:
    is_build = first_word(statement.text) in ("create", "reindex")
    has_read_a_table = any(use.scanned for use in statement.uses) or not statement.uses
    return is_build and "concurrently" in names(shape(statement.text)) and has_read_a_table


class Interrupter(Gate):
    def __init__(self, interruption: Interruption, db: Database) -> None:
        self.has_fired = False
        self._interruption = interruption
        self._db = db
        self._backend: int | None = None
        self._statement_ended = threading.Event()
        self._cutter: threading.Thread | None = None

    def attach(self, stack: Stack, inspector: Inspector) -> Gate:
        self._stack, self._inspector = stack, inspector
        return self

    def close(self) -> None:
        self._statement_ended.set()
        if self._cutter:
            self._cutter.join()

    async def before(self, step: Step) -> Action:
        kind, at = self._interruption.kind, self._interruption.at
        if self._backend is not None or self._inspector.name_of(step) != at.name:
            return Action.PASS
        self._backend = step.backend
        if kind == "half-way":
            blocker = await asyncio.to_thread(self._hold_a_snapshot)
            self._cutter = threading.Thread(target=self._cut_the_build, args=[blocker], daemon=True)
            self._cutter.start()
        elif kind == "error":
            self.has_fired = True
            if not step.is_batch and at.index == 0:
                return Action.FAIL
            self._inspector.failing = step, at.index
        return Action.PASS

    async def after(self, step: Step) -> Action:
        if step.backend == self._backend and not self.has_fired:
            self._statement_ended.set()
            if step.commits:
                await asyncio.to_thread(self._kill)
                return Action.CUT
        return Action.PASS

    def _kill(self) -> None:
        self.has_fired = True
        for process in self._stack.running:
            process.send_signal(signal.SIGKILL)

    def _hold_a_snapshot(self) -> Database:
        """A concurrent build waits for every older snapshot before it marks its index as valid."""
        blocker = Database(self._db.url)
        blocker.execute("begin isolation level repeatable read; select")
        return blocker

    def _cut_the_build(self, blocker: Database) -> None:
        waits = "select where pg_backend_pid() = any(pg_blocking_pids(%s))"
        with closing(blocker):
            happens(
                lambda: self._statement_ended.is_set() or blocker.exists(waits, [self._backend]), float("inf")
            )
            if not self._statement_ended.is_set():
                self._kill()
                blocker.execute("select pg_terminate_backend(%s, 60000)", [self._backend])
