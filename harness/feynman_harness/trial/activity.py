"""Whether a service is at work, or only waiting. On a loaded machine, silence alone does not tell."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

from feynman_harness.target.stack import Stack

SHELLS = ("sh", "dash", "bash")
# Sleeping, or queueing for a leader's advisory lock, is waiting. An open transaction that wrote is work.
BACKENDS = """
select pid, backend_xid is not null
    or state = 'active' and coalesce(wait_event, '') not in ('PgSleep', 'advisory') as is_busy
from pg_stat_activity
where strpos(datname, current_database()) > 0 and backend_type = 'client backend'
    and application_name <> 'feynman-harness'
"""
# A session that has ended is still in the count.
HAD_A_CLIENT = """
select count(*) filter (where application_name <> 'feynman-harness') > 0
    or count(*) < (select sessions from pg_stat_database where datname = current_database())
from pg_stat_activity where datname = current_database() and backend_type = 'client backend'
"""


class Activity:
    """Reads the scheduler's view from /proc. Where there is none, PostgreSQL's view is all there is."""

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

    def has_connected(self) -> bool:
        return bool(self._stack.db.value(HAD_A_CLIENT))

    def is_busy(self) -> bool:
        # The service before and after its database, so that work in passing between them is seen.
        if self.is_running():
            return True
        backends = self._stack.db.rows(BACKENDS)
        busy = any(row["is_busy"] or _can_run(f"/proc/{row['pid']}", b"(postgres)") for row in backends)
        return busy or self.is_running()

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


def _can_run(folder: str, name: bytes = b"") -> bool:
    """True also while it waits for a core or for the disk. `name` guards against another machine's pid."""
    return _stat(folder, name)[0] in (b"R", b"D")


def _stat(folder: str, name: bytes = b"") -> list[bytes]:
    """The state, the parent and the process group."""
    try:
        with open(f"{folder}/stat", "rb", buffering=0) as file:  # noqa: PTH123
            line = file.read(200)
    except OSError:
        line = b""
    fields = line.rpartition(b")")[2].split(maxsplit=3)
    return fields if name in line and len(fields) > 2 else [b""] * 3
