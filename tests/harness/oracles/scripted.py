"""Histories written by hand, so that the oracles are tested with no service."""

import json

from feynman_harness import oracles
from feynman_harness.channels.http.calls import OutboundCall
from feynman_harness.channels.step import Fault, Step, Transaction
from feynman_harness.postgres.changes import Change
from feynman_harness.trial.baseline import Baseline
from feynman_harness.trial.history import Attempt, History
from feynman_harness.trial.naming import Namer, Point
from feynman_harness.trial.plans import Clean, Injection, Schedule

START = 1_800_000_000
FAULT = Injection(Point("insert into lines", False, 1), Fault.ERROR)


def insert(table, **row):
    return Change(table, None, json.dumps(row))


def update(table, before, **changed):
    return Change(table, json.dumps(before), json.dumps(before | changed))


def call(method="POST", path="/charges", upstream="payments", headers=None, accepted=True, **body):
    return OutboundCall(upstream, method, path, headers or {}, json.dumps(body).encode(), accepted)


def transaction(*writes, at=0.5):
    """Its steps: these statements, and then the commit."""
    whole = Transaction()
    whole.statements += [Step(1, 1, whole, sql, True, wrote=True, tag="INSERT") for sql in writes]
    return [*whole.statements, Step(1, 1, whole, "commit", True, commits=True, tag="COMMIT", finished_at=at)]


def history(plan, answers, *effects, steps=(), at=0, **facts):
    """`answers` holds each request's statuses in turn. Try n is sent at the moment n."""
    attempts = tuple(
        tuple(
            Attempt(s, "", s is not None and s < 500 and s != 429, sent_at=n) for n, s in enumerate(statuses)
        )
        for statuses in answers
    )
    return History(
        plan,
        attempts,
        facts.pop("sides", plan.order if isinstance(plan, Clean) else tuple(range(len(answers)))),
        tuple(steps),
        Namer(lambda _: False).count_all(steps),
        tuple(effect for effect in effects if isinstance(effect, Change)),
        tuple(effect for effect in effects if isinstance(effect, OutboundCall)),
        span=(START + at, START + at + 1),
        **facts,
    )


def clean(order, statuses, *effects, **facts):
    return history(Clean(order), [[status] for status in statuses], *effects, **facts)


def once(*effects, **facts):
    return clean((0,), [201], *effects, **facts)


def faulted(statuses, *effects, committed=False, **facts):
    steps = transaction("insert into orders") if committed else ()
    return history(FAULT, [statuses], *effects, steps=steps, **facts)


def raced(statuses, *effects, **facts):
    return history(Schedule(0), [[status] for status in statuses], *effects, **facts)


def judge(seen, *runs, **options):
    return oracles.judge(seen, Baseline(runs, **options))


def verdicts(seen, *runs, **options):
    return [(violation.clause, violation.harm) for violation in judge(seen, *runs, **options)]
