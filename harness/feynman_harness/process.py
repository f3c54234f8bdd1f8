"""A child process with its log, which cannot outlive the harness."""

import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from feynman_harness.errors import StartError, WaitTimeout
from feynman_harness.waiting import wait_for

# The watcher leads the process group and reads a pipe that only we hold. However we die, even by
# SIGKILL, the read ends and the watcher takes the group with it.
WATCHER = "trap '' HUP INT TERM; read _; {last_duty} kill -s $0 0"
TAIL_BYTES = 4000


class Process:
    _last_duty = ""
    """Shell commands that the watcher runs before it ends the group."""

    def __init__(
        self,
        name: str,
        argv: Sequence[str],
        log_path: Path,
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        kill_signal: signal.Signals = signal.SIGKILL,
        **popen: Any,
    ) -> None:
        self.name = name
        self.log_path = log_path
        self.told_to_end = False
        self._kill_signal = kill_signal
        self._watcher = subprocess.Popen(
            [
                "/bin/sh",
                "-c",
                WATCHER.format(last_duty=self._last_duty),
                kill_signal.name.removeprefix("SIG"),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        try:
            with log_path.open("ab") as log:
                self._child = subprocess.Popen(
                    argv,
                    env=env,
                    cwd=cwd,
                    stdout=log,
                    stderr=log,
                    process_group=self._watcher.pid,
                    **{"stdin": subprocess.DEVNULL, **popen},
                )
        except OSError as error:
            self._watcher.communicate()
            raise StartError(f"Could not run {name}: {error}") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def exit_status(self) -> int | None:
        """None while it runs; minus the signal's number if a signal ended it."""
        return self._child.poll()

    @property
    def died(self) -> bool:
        return not self.told_to_end and self.exit_status is not None

    def send_signal(self, number: signal.Signals) -> None:
        """Signal the process and all that it started: SIGSTOP and SIGCONT make a stalled worker."""
        if self._watcher.returncode is None:  # until the watcher is reaped, the group's id cannot be reused
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._watcher.pid, number)

    def wait(self, seconds: float = 60) -> int:
        wait_for(lambda: self.exit_status is not None, f"{self.name} to exit", seconds)
        return self._child.returncode

    def wait_until_up(self, is_up: Callable[[], object], seconds: float = 60) -> None:
        with suppress(WaitTimeout):
            wait_for(lambda: self.died or is_up(), self.name, seconds)
            if not self.died:
                return
        raise StartError(self.describe() if self.died else f"Not up after {seconds:g} s: {self.describe()}")

    def stop(self, seconds: float = 60, by: signal.Signals = signal.SIGTERM) -> int:
        """Ask it to end, as a supervisor would, and return its exit status. It is killed after `seconds`."""
        self.told_to_end = True
        self.send_signal(by)
        with suppress(WaitTimeout):
            self.wait(seconds)
        self.kill()
        return self._child.returncode

    def kill(self) -> None:
        self.told_to_end = True
        if self._kill_signal != signal.SIGKILL:
            self.send_signal(self._kill_signal)
            with suppress(WaitTimeout):
                self.wait(20)
        self.send_signal(signal.SIGKILL)
        self._child.kill()  # it may have left the group
        self._child.wait()
        if self._watcher.returncode is None:
            self._watcher.communicate()

    def log(self) -> str:
        return self.log_path.read_text(encoding="utf-8", errors="replace")

    def log_tail(self) -> str:
        with self.log_path.open("rb") as log:
            start = log.seek(max(0, self.log_path.stat().st_size - TAIL_BYTES))
            text = log.read().decode(errors="replace")
        # A cut line could begin in the middle of a secret, which masking would no longer recognise.
        return (text.partition("\n")[2] if start else text).rstrip()

    def describe(self) -> str:
        """Its state and last words, for an error message."""
        status = self.exit_status
        if status is None:
            state = "is running"
        elif status < 0:
            state = f"was ended by signal {-status} ({signal.strsignal(-status)})"
        else:
            state = f"exited with status {status}"
        tail = self.log_tail()
        return f"{self.name} {state}. " + (f"Its log ends:\n{tail}" if tail else "It printed nothing.")
