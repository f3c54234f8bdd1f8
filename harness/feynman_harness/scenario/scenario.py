"""A request under test, with all that it needs first. Declared operations and traffic both become these."""

from dataclasses import dataclass

from feynman_harness.scenario.case import Case, Response


@dataclass(frozen=True)
class Scenario:
    name: str
    """The same from run to run, since findings are named after it."""
    request: Case
    given: tuple[Case, ...] = ()
    """The requests that make the state which it needs. They get no fault."""
    until: str | None = None
    races_itself: bool = True
    earlier: tuple[Case, ...] = ()
    """From traffic: every request before it that it could need, for when `given` turns out not to be enough."""
    others: tuple["Scenario", ...] = ()
    """From traffic: further requests of the same kind. A race takes the one that is nearest to its rival."""


@dataclass(frozen=True)
class Replayed:
    """What one request of the traffic did when the traffic was replayed in order, with no fault."""

    case: Case
    status: int | None
    """None if it got no answer."""
    writes: tuple[str, ...]
    """The names of the steps that wrote, in order, less those of heartbeats."""
    answer: Response
    """`Response.of(response)`, or `Response()` if there was none. It stands in where none was recorded."""
