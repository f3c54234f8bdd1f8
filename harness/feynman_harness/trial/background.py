"""What a service does when it has no work: its polls and its heartbeats."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from feynman_harness.channels.postgres.sql import may_write, names
from feynman_harness.channels.step import Step
from feynman_harness.postgres.changes import Change

SLOW_LOOP_SECONDS = 2
LONG_WATCH_SECONDS = 16
"""How long a service is watched for a slow poll or a timer, unless `background_seconds` says otherwise."""
JITTER_SECONDS = 0.5
SHORTEST_RECURRENCE = 0.25
"""Sightings that all lie closer together are one burst, as when a pool fills."""


@dataclass(frozen=True)
class Background:
    statements: frozenset[str] = frozenset()
    """Every step that runs although there is no work."""
    periods: Mapping[str, float] = field(default_factory=dict)
    """Those that run again and again, each with the longest gap between two of its runs."""
    heartbeats: frozenset[str] = frozenset()
    """Those that write again and again."""
    productive: frozenset[str] = frozenset()
    """Those that write or find rows."""
    changes: tuple[Change, ...] = ()
    """The rows that the heartbeats wrote."""
    delay: float = 0
    """How long after a request a timer of the service was seen to write."""
    slow_workers: frozenset[str] = frozenset()
    """The slow loops that were seen to take up a request's work. Trials wait for no other slow loop."""

    def finds_work(self, step: Step) -> bool:
        """Whether it is a loop's poll, and this time found what it does not find when there is no work."""
        if step.sql not in self.periods or step.sql in self.heartbeats:
            return False
        return step.wrote or (bool(step.rows) and step.sql not in self.productive)

    def loops_for(self, written: Collection[str], tables: Collection[str]) -> dict[str, float]:
        """The loops that could read one of the `written` tables. One that names no table may read any."""
        mine, known = table_words(written), table_words(tables)
        return {
            sql: period
            for sql, period in self.periods.items()
            if names(sql) & mine or (not names(sql) & known and sql not in self.productive)
        }


def table_words(tables: Iterable[str]) -> set[str]:
    """The tables' names as they stand among a statement's identifiers."""
    return {table.rpartition(".")[2].lower() for table in tables}


def learn_background(
    steps: Sequence[Step],
    began: float,
    ended: float,
    at_boot: Collection[str] = (),
    changes: Sequence[Change] = (),
) -> Background:
    """From the steps of a service that had no request between two moments.

    Only what goes on to the end is a loop. Work that was left over from the start comes to a stop.
    """
    steps = [step for step in steps if not step.error and touches_data(step)]
    ran: defaultdict[str, list[float]] = defaultdict(list, {sql: [began] for sql in at_boot})
    wrote: defaultdict[str, list[float]] = defaultdict(list)
    for step in steps:
        ran[step.sql].append(step.finished_at)
        if step.wrote:
            wrote[step.sql].append(step.finished_at)
    heartbeats = frozenset(sql for sql, times in wrote.items() if _period(times, ended))
    beaten = {word for sql in heartbeats for word in names(sql)}
    latest = {(change.table, change.operation) for change in changes[len(changes) // 2 :]}
    return Background(
        statements=frozenset(step.sql for step in steps),
        periods={sql: period for sql, times in ran.items() if (period := _period(times, ended))},
        heartbeats=heartbeats,
        productive=frozenset(step.sql for step in steps if step.wrote or step.rows),
        changes=tuple(
            change
            for change in (changes if heartbeats else ())
            if table_words([change.table]) & beaten or (change.table, change.operation) in latest
        ),
    )


def touches_data(step: Step) -> bool:
    return step.channel != "postgres" or may_write(step.sql)


def _period(times: Sequence[float], ended: float) -> float | None:
    if times[-1] - times[0] < SHORTEST_RECURRENCE:
        return None
    period = max(later - earlier for earlier, later in pairwise(times))
    return period if ended - times[-1] < 1.5 * period + JITTER_SECONDS else None
