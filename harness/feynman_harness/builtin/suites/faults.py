"""Sweeps and races of a target file's own operations."""

from functools import partial

import psycopg
import pytest

from feynman_harness.errors import UsageError
from feynman_harness.faults.bench import happens
from feynman_harness.faults.client import Client
from feynman_harness.faults.fixtures import Racer, Sweeper
from feynman_harness.faults.judge import BLOCKS, BUILT_IN
from feynman_harness.faults.operation import Operation, Unprepared, Work
from feynman_harness.runner.matrix import clause
from feynman_harness.runner.session import session_of
from feynman_harness.target import spec
from feynman_harness.target.lab import Lab
from feynman_harness.target.stack import Stack


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    target = session_of(metafunc.config).target
    marks = [clause(*(rule.id for rule in target.rules), *BUILT_IN)]
    if "declared" in metafunc.fixturenames:
        metafunc.parametrize("declared", [pytest.param(o, id=o.name, marks=marks) for o in target.operations])
        return
    with_itself = [spec.Race(operations=(o.name, o.name)) for o in target.operations if o.races_itself]
    races = {race.name: race for race in (*with_itself, *target.races)}.values()
    pairs = [pytest.param(r, id=r.name, marks=marks + [clause(BLOCKS)] * (not r.may_block)) for r in races]
    metafunc.parametrize("pair", pairs)


def test_sweep(sweep: Sweeper, declared: spec.Operation) -> None:
    sweep(Operation(declared.name, partial(_prepare_one, declared), own_ids=False))


def test_race(race: Racer, lab: Lab, pair: spec.Race) -> None:
    declared = {operation.name: operation for operation in lab.target.operations}
    if pair.workers:
        operation = Operation(pair.name, partial(_prepare_one, declared[pair.workers]), own_ids=False)
        race.workers(operation, preemptions=pair.preemptions, blocking=None if pair.may_block else BLOCKS)
    elif pair.operations:
        one, other = (declared[name] for name in pair.operations)
        operation = Operation(pair.name, partial(_prepare_two, one, other), own_ids=False)
        race(operation, sides=None if one is other else pair.operations, preemptions=pair.preemptions)


def _prepare_one(operation: spec.Operation, stack: Stack) -> Work:
    _give(stack, operation.given)
    done = partial(_holds, stack, operation) if operation.until else None
    return Work(partial(stack.send, operation.request), done)


def _prepare_two(one: spec.Operation, other: spec.Operation, stack: Stack) -> tuple[Work, Work]:
    """Either may undo or refuse the other (ship, cancel), so neither's `until` can be demanded."""
    _give(stack, [*one.given, *(request for request in other.given if request not in one.given)])

    def either() -> bool:
        return _holds(stack, one) or _holds(stack, other)

    done = either if one.until and other.until else None
    return Work(partial(stack.send, one.request), done), Work(partial(stack.send, other.request))


def _give(stack: Stack, requests: list[spec.Request]) -> None:
    """With retries, since the last fault may have left a dead connection in the service's pool."""
    for request in requests:
        client = Client(Work(partial(stack.send, request)))
        happens(client.has_settled, stack.target.patience_seconds)
        client.stop()
        if not client.accepted:
            raise Unprepared(f"`given` {request.method} {request.path}: {client.last_heard}")


def _holds(stack: Stack, operation: spec.Operation) -> bool:
    try:
        return stack.db.exists(operation.until or "")
    except (psycopg.ProgrammingError, psycopg.DataError) as error:
        raise UsageError(f"The `until` query of operation {operation.name} cannot run: {error}") from error
