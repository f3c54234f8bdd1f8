"""Pausing, killing and adding the processes that deliver callbacks."""

import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from feynman_harness.api import ServiceProcess, Stack, reserved_port


@contextmanager
def second_sender(stack: Stack) -> Iterator[list[ServiceProcess]]:
    """The target's `worker` role, or else a second copy of the service on a port of its own."""
    if "worker" in stack.service.roles:
        yield [stack.start("worker")]
        return
    with reserved_port() as port:
        yield [stack.spawn(command, port=port) for command in stack.service.start]


@contextmanager
def paused(processes: Sequence[ServiceProcess]) -> Iterator[None]:
    """As in a long garbage collection or a frozen VM. Whatever is done meanwhile, another sender did."""
    _signal(processes, signal.SIGSTOP)
    try:
        yield
    finally:
        _signal(processes, signal.SIGCONT)


@contextmanager
def resumed(processes: Sequence[ServiceProcess]) -> Iterator[None]:
    _signal(processes, signal.SIGCONT)
    try:
        yield
    finally:
        _signal(processes, signal.SIGSTOP)


def kill(stack: Stack) -> list[ServiceProcess]:
    victims = stack.running
    for process in victims:
        process.kill()
    return victims


def wait_for_disconnection(stack: Stack) -> None:
    """A statement that a killed process had sent may still commit."""
    connected = (
        "select from pg_stat_activity where datname = current_database()"
        " and backend_type = 'client backend' and pid <> pg_backend_pid()"
    )
    stack.wait(lambda: not stack.db.exists(connected), "the killed service's connections to close")


def _signal(processes: Sequence[ServiceProcess], number: signal.Signals) -> None:
    for process in processes:
        process.send_signal(number)
