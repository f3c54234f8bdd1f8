"""Sending every request once, in order, to see what each one touches."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import httpx

from feynman_harness.channels.postgres.sql import names
from feynman_harness.scenario.case import Case, Response
from feynman_harness.scenario.client import Client
from feynman_harness.scenario.scenario import Replayed
from feynman_harness.trial.background import Background
from feynman_harness.trial.operation import Operation, Work
from feynman_harness.trial.pace import Pace
from feynman_harness.trial.plans import Clean
from feynman_harness.trial.service import LiveService
from feynman_harness.trial.trial import Trial


@dataclass(frozen=True)
class Footprint(Replayed):
    written: frozenset[str] = frozenset()
    """The tables that it changed."""
    words: frozenset[str] = frozenset()
    """The identifiers in its SQL, among which are the tables that it read."""


def survey(
    service: LiveService, background: Background, flows: Iterable[Iterable[Case]]
) -> Iterator[Footprint]:
    """Each flow has a client of its own. Nothing is undone, so all their late work is still to come afterwards."""
    service.is_used = True
    trial = Trial(
        Clean(), service, Operation("the requests", lambda _: Work(lambda: None)), (), Pace(background)
    )
    for flow in flows:
        client = Client(service.stack)
        for case in flow:
            answers = [Response()]
            trial.begin([Work(partial(_send, client, case, answers))])
            caller = trial.send(trial.works[0], retries=False)
            trial.wait(caller.has_returned)
            caller.stop()
            trial.wait(trial.is_quiet)
            history = trial.history()
            answered = caller.attempts[0].answered_at if caller.attempts else 0
            # Work in the background falls now into one request's time and now into the next's.
            own = [
                point.sql
                for point, step in history.points.items()
                if step.finished_at < answered
                and (step.is_batch or not point.is_commit)
                and step.transaction.statements[0].sql not in background.statements
            ]
            words = frozenset(word for step in history.steps for word in names(step.sql))
            written = frozenset(change.table for change in history.changes)
            yield Footprint(case, history.statuses[0], tuple(own), answers[-1], written, words)


def _send(client: Client, case: Case, answers: list[Response]) -> httpx.Response:
    response = client.send(case)
    answers.append(Response.of(response))
    return response
