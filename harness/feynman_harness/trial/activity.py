"""Whether a service is at work, or only waiting. On a loaded machine, silence alone does not tell."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

from feynman_harness.target.stack import Stack

SHELLS = ("sh", "dash", "bash")


class Activity:
    """Reads the scheduler's view from /proc. Where there is none, no thread seems to run."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._pids: list[int] = []
        self.find_processes()

    def find_processes(self) -> None:
        self._pids = [member.pid for process in self._stack.running for member in process.family()]

    def may_have_timers(self) -> bool:
        """False only for a single thread with no event loop, such as a plain server that waits for a connection."""
        threads = 0
        for pid in self._pids:
            with suppress(psutil.Error, FileNotFoundError):
                process = psutil.Process(pid)
                if process.name() in SHELLS or process.status() == psutil.STATUS_ZOMBIE:
                    continue
                threads += process.num_threads()
                if not psutil.LINUX or any(
                    _is_event_loop(file) for file in Path(f"/proc/{pid}/fd").iterdir()
                ):
                    return True
        return threads != 1

    def is_running(self) -> bool:
        for pid in self._pids:
            with suppress(OSError):
                threads = os.listdir(f"/proc/{pid}/task")  # noqa: PTH208 - this runs thousands of times
                if any(_can_run(f"/proc/{pid}/task/{thread}") for thread in threads):
                    return True
        return False


def _is_event_loop(descriptor: Path) -> bool:
    with suppress(OSError):
        return str(descriptor.readlink()).endswith(("[eventpoll]", "[timerfd]", "[io_uring]"))
    return False


def _can_run(folder: str) -> bool:
    """True also while it waits for a core or for the disk."""
    try:
        with open(f"{folder}/stat", "rb", buffering=0) as file:  # noqa: PTH123
            line = file.read(200)
    except OSError:
        return False
    return line.rpartition(b")")[2][1:2] in (b"R", b"D")
