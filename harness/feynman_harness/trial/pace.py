"""What a trial must know to tell when an operation's work is over."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from feynman_harness.trial.background import Background
from feynman_harness.trial.history import History
from feynman_harness.trial.naming import Point


@dataclass(frozen=True)
class Pace:
    """Clean runs teach all but the background."""

    background: Background = field(default_factory=Background)
    loops: Mapping[str, float] = field(default_factory=dict)
    """The loops that were seen to take this operation's work, with their periods."""
    commits: frozenset[Point] = frozenset()
    """Those that every clean run makes."""
    pause: float = 0
    """How long after one write a timer may make the next."""
    seconds: float = 0
    """How long a clean run takes."""
    has_background_work: bool = False
    repeat_error: int | None = None
    """The 5xx that the request gets when it is simply sent twice. Trying again will never cure that one."""


def learn_pace(run: History, known: Pace) -> Pace:
    """Adds what one clean run shows to what is known."""
    background, own = known.background, set(run.points.values())
    sent, answered = run.attempts[0][0].sent_at, run.attempts[-1][-1].answered_at
    loops, pause, last_sign = dict(known.loops), known.pause, answered
    for step in run.steps:
        if background.finds_work(step):
            loops[step.sql] = background.periods[step.sql]
        elif step in own:
            pause = max(pause, 1.5 * (step.finished_at - last_sign))
        else:
            continue
        last_sign = max(last_sign, step.finished_at)
    return replace(
        known,
        loops=loops,
        pause=pause,
        seconds=max(known.seconds, last_sign - sent),
        has_background_work=known.has_background_work or bool(loops) or last_sign > answered,
    )
