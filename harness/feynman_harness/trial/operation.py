"""What a sweep or a race drives."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import httpx

from feynman_harness.errors import Inconclusive
from feynman_harness.target.stack import Stack


class Unprepared(Inconclusive):
    """The service refused a request that the operation needs first."""


@dataclass(eq=False)
class Work:
    """One run of an operation."""

    send: Callable[[], httpx.Response | None]
    """Sets it off. It is called on a thread of its own, and again if the service fails to answer."""
    done: Callable[[], object] | None = None
    """True once all the background work is finished."""
    checks: Mapping[str, Callable[[], object]] = field(default_factory=dict)
    """For each clause, assertions about the finished work."""


@dataclass(frozen=True)
class Operation:
    name: str
    prepare: Callable[[Stack], Work | tuple[Work, Work]]
    """Makes the state that one run needs, before each fault or schedule. A race takes a pair."""
    own_ids: bool = True
    """Each run keeps to ids of its own, and its `done` covers all its writes. Then nothing need be reset."""
    variant: str | None = None
    roles: tuple[str, ...] | None = None
    hurry: Callable[[Stack], object] | None = None
    """Called while recovery is awaited, to age the rows whose timers would otherwise have to run out."""
    ignore: str | None = None
    """A pattern for background SQL that an idle service does not show, such as a lease's heartbeat."""
    unordered: str | None = None
    """A pattern for SQL that a race neither orders nor holds back, such as that of a queue library."""

    def works(self, stack: Stack) -> Sequence[Work]:
        prepared = self.prepare(stack)
        return [prepared] if isinstance(prepared, Work) else prepared

    def ignores(self, sql: str) -> bool:
        return bool(self.ignore and re.search(self.ignore, sql, re.IGNORECASE))

    def leaves_unordered(self, sql: str) -> bool:
        return bool(self.unordered and re.search(self.unordered, sql, re.IGNORECASE))
