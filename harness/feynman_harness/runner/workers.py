"""How many checks run at a time when the user does not say."""

import os

from feynman_harness.errors import StartError
from feynman_harness.report.verdict import matches_any
from feynman_harness.runner.job import Selection
from feynman_harness.runner.packages import import_driver
from feynman_harness.target.lab import Lab
from feynman_harness.target.pack import Pack

MOST_BUSY_WORKERS = 8
WAITING_WORKERS = 12
CONNECTIONS_A_WORKER = 25
OVERLOADED = 4
"""Processes that wait for each core."""


def default_workers(lab: Lab, selection: Selection) -> int:
    if selection.item:
        return 1
    # Checks wait on the service for about half of their time.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(2 * cores, MOST_BUSY_WORKERS)
    if os.getloadavg()[0] > OVERLOADED * (os.cpu_count() or 1):
        return workers  # more services would be too slow to start
    if any(
        _mostly_waits(lab, pack) for pack in lab.packs[1:] if _selected(pack, selection) > WAITING_WORKERS
    ):
        room = int(lab.server.admin.value("show max_connections")) // CONNECTIONS_A_WORKER
        return max(workers, min(WAITING_WORKERS, room))
    return workers


def _selected(pack: Pack, selection: Selection) -> int:
    """How many of the pack's clauses will run. For a few, asking would cost more than it could save."""
    patterns = [] if selection.fixture else selection.clauses or ["*"]
    return sum(matches_any(clause.id, patterns) for clause in pack.clauses)


def _mostly_waits(lab: Lab, pack: Pack) -> bool:
    """Asks the driver's optional `mostly_waits(lab)`, as a service on slow timers leaves the cores idle."""
    try:
        return bool(getattr(import_driver(pack), "mostly_waits", lambda _: False)(lab))
    except StartError:
        raise
    except Exception:  # the checks will meet it too, and report it in its place
        return False
