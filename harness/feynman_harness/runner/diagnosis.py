"""Proof that a target is wired to the harness. Each failure says what to change."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import httpx
import psycopg

from feynman_harness.errors import NotSupported, ServiceDied, StartError, UsageError, WaitTimeout
from feynman_harness.runner.packages import import_driver
from feynman_harness.scenario.case import Response
from feynman_harness.scenario.client import Client
from feynman_harness.scenario.fidelity import Fidelity
from feynman_harness.scenario.sources.declared import scenario_of
from feynman_harness.scenario.traffic import Traffic
from feynman_harness.target.connection_advice import connection_advice
from feynman_harness.target.lab import Lab
from feynman_harness.target.spec import Operation, Rule
from feynman_harness.target.stack import Stack

CALL_SECONDS = 15


@dataclass(frozen=True)
class Diagnosis:
    subject: str
    problem: str | None = None
    note: str | None = None


class Note(str):
    """What a look has to add although it found nothing wrong."""


class Misconfigured(Exception):
    pass


def diagnose(lab: Lab) -> Iterator[Diagnosis]:
    try:
        with lab.launch(wire=True) as stack:
            yield Diagnosis("the service starts")
            for subject, look in _looks(lab, stack):
                try:
                    note = look()
                    stack.check_alive()
                except (
                    Misconfigured,
                    NotSupported,
                    StartError,
                    UsageError,
                    AssertionError,
                    httpx.HTTPError,
                ) as error:
                    yield Diagnosis(subject, connection_advice(stack) or str(error))
                    if isinstance(error, ServiceDied):  # every later look would only say so again
                        return
                else:
                    yield Diagnosis(subject, note=note if isinstance(note, Note) else None)
    except StartError as error:
        yield Diagnosis("the service starts", str(error))


def _looks(lab: Lab, stack: Stack) -> Iterator[tuple[str, Callable[[], object]]]:
    target = lab.target
    if any(pack.manifest.relations for pack in lab.packs):
        yield "each relation has the columns that its pack reads", partial(_relations, lab, stack)
    if target.traffic:
        yield (
            "the traffic replays as it was recorded",
            partial(_traffic, stack, target.folder / target.traffic),
        )
    for operation in target.operations:
        yield f"the operation {operation.name} succeeds", partial(_operation, stack, operation)
    for pack in lab.packs:
        if exercise := getattr(import_driver(pack), "exercise", None):
            yield f"a request of the {pack.name} pack succeeds", partial(exercise, lab, stack)
        else:
            for example in pack.manifest.examples[:1]:
                operation = Operation(name=example.says, request=example.request)
                yield f"a request of the {pack.name} pack succeeds", partial(_operation, stack, operation)
    yield "database traffic passes through the harness", partial(_database, stack)
    expected = {fake for pack in lab.packs for fake in pack.manifest.calls}
    if "model" in expected or stack.service.uses("model_url"):
        yield "model calls reach the scripted model", partial(_called, stack, stack.model.calls, "model_url")
    if "callbacks" in expected or stack.service.uses("callback_url"):
        yield "callbacks reach the receiver", partial(_called, stack, stack.sink.deliveries, "callback_url")
    for rule in target.rules:
        yield f"the rule {rule.id} runs, and holds after a clean run", partial(_rule, stack, rule)


def _relations(lab: Lab, stack: Stack) -> Note | None:
    specs = {name: spec for pack in lab.packs for name, spec in pack.manifest.relations.items()}
    gaps = stack.db.gaps()
    if problems := [
        advice
        for (name, column), advice in gaps.items()
        if not specs[name].may_lack(column) or (column is None and name in lab.target.relations)
    ]:
        raise Misconfigured("\n".join(problems))
    absent = ", ".join(".".join(filter(None, gap)) for gap in gaps)
    return Note(f"Optional and absent, so clauses that need them are not checked: {absent}") if gaps else None


def _operation(stack: Stack, operation: Operation) -> None:
    scenario, client = scenario_of(operation), Client(stack)
    for request in (*scenario.given, scenario.request):
        response = client.send(request)
        if response.is_error:
            raise Misconfigured(
                f"{request.method} {request.path} was answered {response.status_code}: "
                f"{stack.secrets.mask(response.text)[:500]}\n"
                "Correct the request, give it a `user` and an [auth] table, or add the `seed` rows that it needs."
            )
    if until := operation.until:
        stack.wait(lambda: _finds_rows(stack, until), "`until` to return a row. Is the worker in `start`?")


def _traffic(stack: Stack, path: Path) -> None:
    client, fidelity = Client(stack), Fidelity()
    for case in Traffic(path):
        fidelity.add(case, Response.of(client.send(case)))
    if doubts := fidelity.doubts():
        raise Misconfigured("\n".join(doubts))


def _database(stack: Stack) -> None:
    if not stack.wire.statement_count:
        raise Misconfigured(
            'The service sent no statement through the harness. Set its database variable to "{database_url}" '
            "under `env`, see that no config file overrides it, and add an operation that uses the database."
        )


def _called(stack: Stack, calls: Callable[[], object], placeholder: str) -> None:
    advice = f'Set the service\'s variable for that address to "{{{placeholder}}}" under `env`'
    if not stack.service.uses(placeholder):
        raise Misconfigured(f"{advice}.")
    try:
        stack.wait(calls, "a call", min(CALL_SECONDS, stack.target.patience_seconds))
    except WaitTimeout:
        raise Misconfigured(
            f"No call arrived. {advice}, start the process that makes the call, and add an operation that causes one."
        ) from None


def _rule(stack: Stack, rule: Rule) -> None:
    if rule.when == "settled":
        stack.wait(lambda: not _finds_rows(stack, rule.never), "`never` to return no row")
    elif _finds_rows(stack, rule.never):
        raise Misconfigured(
            "`never` returns a row although no fault was injected. It must select violations only."
        )


def _finds_rows(stack: Stack, query: str) -> bool:
    try:
        return stack.db.exists(query)
    except psycopg.Error as error:
        raise Misconfigured(f"PostgreSQL refuses the query: {error}") from error
