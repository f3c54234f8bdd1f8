"""Names for steps that hold from run to run, whatever the service's background loops do in between."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from feynman_harness.channels.step import WRITING_TAGS, Fault, Step


def digest(*parts: object) -> str:
    """A short name for a step. A finding's focus is never masked, so it holds this instead of SQL."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Point:
    """The nth time that this SQL writes, or that a transaction commits which began writing with it."""

    sql: str
    is_commit: bool
    nth: int
    is_implicit: bool = field(default=False, compare=False)
    is_batch: bool = field(default=False, compare=False)
    own_faults: tuple[Fault, ...] = field(default=(), compare=False)
    """Those that its channel names. An SQL step has none."""

    @property
    def id(self) -> str:
        return digest(self.sql, self.is_commit, self.nth)

    @property
    def label(self) -> str:
        if self.is_batch or not self.is_commit:
            return self.sql
        return f"{'implicit commit' if self.is_implicit else 'COMMIT'} of {self.sql}"

    @property
    def faults(self) -> tuple[Fault, ...]:
        """Those that fit it. To its client an autocommitted write and its commit are one event, and share them."""
        if self.own_faults:
            return self.own_faults
        if self.is_implicit and self.is_commit:
            return Fault.CUT_AFTER, Fault.LOST_ACK, Fault.KILL
        if self.is_implicit:
            return Fault.ERROR, Fault.CUT_BEFORE, Fault.KILL
        return Fault.ERROR, Fault.CUT_BEFORE, Fault.CUT_AFTER, *[Fault.LOST_ACK] * self.is_commit, Fault.KILL


class Namer:
    def __init__(self, is_background: Callable[[str], bool]) -> None:
        self._is_background = is_background
        self._counts: Counter[tuple[str, bool]] = Counter()

    def upcoming(self, step: Step) -> Point | None:
        """The name that a commit will have if it succeeds."""
        if not step.commits:
            return None
        wrote = (statement for statement in step.transaction.statements if statement.wrote)
        # A row lock counts as a write, but says little about what the transaction is for.
        writes = (statement.sql for statement in sorted(wrote, key=lambda s: s.tag not in WRITING_TAGS))
        for sql in (*writes, step.sql * step.is_batch):
            if sql and not self._is_background(sql):
                return Point(sql, True, self._counts[sql, True] + 1, not step.sql, step.is_batch, step.faults)
        return None

    def count(self, step: Step) -> Point | None:
        """The name of a step that has run, if it is one of the operation's writes or commits."""
        point = None
        if step.committed_writes:
            point = self.upcoming(step)
        elif step.wrote and not step.commits and not step.error and not self._is_background(step.sql):
            point = Point(step.sql, False, self._counts[step.sql, False] + 1, not step.in_block)
        if point:
            self._counts[point.sql, point.is_commit] += 1
        return point

    def count_all(self, steps: Iterable[Step]) -> dict[Point, Step]:
        return {point: step for step in steps if (point := self.count(step))}
