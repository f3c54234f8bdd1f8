"""One command of a service, with all that it starts."""

import os
import resource
import secrets
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from feynman_harness.process import Process
from feynman_harness.waiting import wait_for

# A server that detaches has left its parent and its group, and often overwrites its environment with a title.
# What it cannot help inheriting is its resource limits. So each command gets a random value for one that
# Linux keeps but never enforces, RLIMIT_LOCKS, and that marks all its descendants.
MARKED_LIMIT = 10
WAIT_FOR_THE_MARK = ["/bin/sh", "-c", 'read _; exec "$@" </dev/null', "sh"]
KILL_THE_MARKED = "kill -s KILL $(grep -ls '^Max file locks  *{mark} ' /proc/[0-9]*/limits | cut -d/ -f3);"


class ServiceProcess(Process):
    command: str
    port: int
    env: Mapping[str, str]

    def __init__(self, name: str, argv: Sequence[str], log_path: Path, **options: Any) -> None:
        self._mark = 2**60 + secrets.randbits(60)
        self._last_duty = KILL_THE_MARKED.format(mark=self._mark)
        self._descendants: set[psutil.Process] = set()
        go, hold = os.pipe()
        try:
            super().__init__(name, [*WAIT_FOR_THE_MARK, *argv], log_path, stdin=go, **options)
            if sys.platform == "linux":
                resource.prlimit(self.pid, MARKED_LIMIT, (self._mark, resource.RLIM_INFINITY))
        finally:
            os.close(go)
            os.close(hold)

    def family(self) -> list[psutil.Process]:
        """The command's living processes, detached ones too."""
        members = []
        for pid in self._pids():
            with suppress(psutil.Error):
                if (
                    member := psutil.Process(pid)
                ).status() != psutil.STATUS_ZOMBIE or member.num_threads() > 1:
                    members.append(member)
        return members

    def send_signal(self, number: signal.Signals) -> None:
        """Members are remembered, since on a system with no marks an orphan could not be found again."""
        self._descendants |= set(self.family())
        super().send_signal(number)
        for member in self._descendants:
            with suppress(psutil.Error, OSError):
                if os.getpgid(member.pid) != self._watcher.pid:
                    member.send_signal(number)  # psutil refuses a pid that has been reused

    def kill(self) -> None:
        """Returns once every member is gone, so that its port is free. One may fork while it is being killed."""
        super().kill()
        wait_for(self._kill_the_rest, f"all that {self.name} started to end")

    def _kill_the_rest(self) -> bool:
        rest = self.family()
        for member in rest:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        return not rest

    def _pids(self) -> list[int]:
        if sys.platform == "linux":
            return [pid for pid in psutil.pids() if self._is_marked(pid)]
        if self.exit_status is None:
            with suppress(psutil.Error):
                return [self.pid, *(child.pid for child in psutil.Process(self.pid).children(recursive=True))]
        return []

    def _is_marked(self, pid: int) -> bool:
        try:
            return resource.prlimit(pid, MARKED_LIMIT)[0] == self._mark
        except OSError:
            return False
