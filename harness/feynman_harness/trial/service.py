"""A service behind its channels, kept running from one trial to the next."""

import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import psutil

from feynman_harness.ports import reserved_port
from feynman_harness.postgres.changes import Change, ChangeLog, Store
from feynman_harness.target.lab import Lab
from feynman_harness.target.service_process import ServiceProcess
from feynman_harness.target.stack import Stack
from feynman_harness.trial.idle import IdleDetector
from feynman_harness.trial.step_log import StepLog
from feynman_harness.waiting import happens

Position = list[Any]
"""A mark in each of the service's stores."""

LONGEST_TRANSACTION = 5


class LiveService:
    """With `watches_state` it records and can undo every change. Without, only its SQL steps are seen."""

    stack: Stack
    log: StepLog
    idle: IdleDetector
    rows: ChangeLog
    start: Position
    """The state as it was after the boot."""

    def __init__(
        self,
        lab: Lab,
        variant: str | None = None,
        roles: tuple[str, ...] | None = None,
        *,
        watches_state: bool,
    ) -> None:
        self.lab = lab
        self.watches_state = watches_state
        self.boots = 0
        self.boot_seconds = 0.0
        self.booted_at = 0.0
        """As a Unix time."""
        self.is_used = False
        self.faults = 0
        """Since a process was last started."""
        self.boot_statements: frozenset[str] = frozenset()
        self.registers_in: set[str] = set()
        """The tables in which a process that was started later has inserted rows."""
        self._variant, self._roles = variant, roles
        self._teardown = ExitStack()
        self._stores: list[Store] = []
        self._twin: ServiceProcess | None = None
        self._is_up = False

    @property
    def is_sound(self) -> bool:
        return self._is_up and not any(process.died for process in self.stack.processes)

    def boot(self) -> None:
        self.close()
        began, self.booted_at = time.monotonic(), time.time()
        stack = self.stack = self._teardown.enter_context(
            self.lab.launch(self._variant, roles=self._roles, wire=True)
        )
        stack.death_is_known = True  # each trial records it
        self.log = StepLog()
        for channel in stack.channels if self.watches_state else [stack.wire]:
            channel.install(self.log)
        self.idle = IdleDetector(stack, self.log)
        self.idle.wait_until_started(self.lab.target.patience_seconds / 3)
        self.boot_statements = stack.wire.statements
        if self.watches_state:
            self.rows = ChangeLog(stack.db, undoable=True)
            self._stores = [self.rows, *stack.stores]
            self.start = self.position()
        self.boots, self.boot_seconds, self._is_up = self.boots + 1, time.monotonic() - began, True

    def close(self) -> None:
        self._is_up, self.is_used, self.faults = False, False, 0
        self._stores, self._twin, self.registers_in = [], None, set()
        self._teardown.close()

    def restart(self, *processes: ServiceProcess) -> None:
        self.faults = 0
        self.stack.restart(*processes)
        self.idle.wait(self.lab.target.patience_seconds / 3)

    def start_twin(self, command: str) -> None:
        """Have a second copy of the process that this command starts."""
        if self._twin not in self.stack.running:
            original = next(process for process in self.stack.running if process.command == command)
            port = self._teardown.enter_context(reserved_port())
            self._twin = self.stack.spawn(command, port=port, env=original.env)
            if self.watches_state:
                self.idle.wait(self.lab.target.patience_seconds / 3)
                self.note_start(self.drain())

    def dismiss_twin(self) -> None:
        if self._twin:
            self._twin.kill()

    def note_start(self, changes: Collection[Change]) -> None:
        self.registers_in |= {change.table for change in changes if change.operation == "insert"}

    def owners(self, ports: Collection[int]) -> list[ServiceProcess]:
        """The processes that connect to a channel from these ports; all of them, if that cannot be told."""
        running = self.stack.running
        if len(running) == 1:
            return running
        return [process for process in running if any(port in ports for port in _ports(process))] or running

    def drain(self) -> list[Change]:
        """What has changed in its stores since the last call."""
        return [change for store in self._stores for change in store.drain()]

    def position(self) -> Position:
        with self._frozen():
            self.drain()
            return [store.position() for store in self._stores]

    def undo(self, position: Position, keep: Collection[str]) -> bool:
        if not self.is_sound:
            return False
        with self._frozen() as is_frozen:
            marks = zip(self._stores, position, strict=True)
            return is_frozen and all(store.undo(mark, keep) for store, mark in marks)

    @contextmanager
    def _frozen(self) -> Iterator[bool]:
        self.log.hold()
        try:
            channels = self.stack.channels
            yield happens(lambda: not any(channel.is_busy for channel in channels), LONGEST_TRANSACTION)
        finally:
            self.log.release()


def _ports(process: ServiceProcess) -> list[int]:
    ports = []
    for member in process.family():
        with suppress(psutil.Error):
            ports += [
                connection.laddr.port for connection in member.net_connections("tcp") if connection.raddr
            ]
    return ports
