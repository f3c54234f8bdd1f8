"""One command of a service, with all that it starts."""

import os
import signal
from collections.abc import Mapping
from contextlib import suppress

import psutil

from feynman_harness.process import Process


class ServiceProcess(Process):
    command: str
    port: int
    env: Mapping[str, str]
    _descendants: frozenset[psutil.Process] = frozenset()

    def family(self) -> list[psutil.Process]:
        if self.exit_status is None:
            with suppress(psutil.Error):
                parent = psutil.Process(self.pid)
                return [parent, *parent.children(recursive=True)]
        return []

    def send_signal(self, number: signal.Signals) -> None:
        """`timeout` and `setsid` leave the group. They are remembered, since they can outlive their parent."""
        self._descendants |= set(self.family())
        super().send_signal(number)
        for member in self._descendants:
            with suppress(psutil.Error, OSError):
                if os.getpgid(member.pid) != self._watcher.pid:
                    member.send_signal(number)  # psutil refuses a pid that has been reused
