"""Running a target's suites in a pytest of their own, out of reach of the user's conftest, plugins and options."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import BinaryIO

from feynman_harness.errors import StartError
from feynman_harness.masking import Secrets
from feynman_harness.postgres.server import Server
from feynman_harness.process import Process
from feynman_harness.report.evidence import ItemResult
from feynman_harness.report.model import Report
from feynman_harness.runner.job import HANDOVER_VARIABLE, Event, Handover, Job, Planned
from feynman_harness.runner.packages import package_name
from feynman_harness.target.accepted import Accepted
from feynman_harness.target.pack import Pack
from feynman_harness.waiting import wait_for

PYTEST_OPTIONS = (
    "-c pytest.ini --noconftest --import-mode=importlib --strict-markers -q --tb=short"
    " -p no:cacheprovider -p feynman_harness.plugin -p xdist.plugin -p pytest_repeat"
)
# pytest only warns of an assertion that fails in a thread, and of a check that ends with `return a == b`.
PYTEST_INI = """[pytest]
filterwarnings =
    error::pytest.PytestUnhandledThreadExceptionWarning
    error::pytest.PytestReturnNotNoneWarning
"""
# Everything passed, something failed, nothing was selected.
ORDINARY_EXITS = (0, 1, 5)
# The read ends when we close the pipe or die. The second try is for a file that a dying process has just made.
REMOVER = 'trap "" HUP INT TERM; read _; rm -rf "$0" || { sleep 1; rm -rf "$0"; }'


class Watcher:
    """Hears how a run proceeds. This one ignores it all."""

    def planned(self, total: int) -> None:
        pass

    def finished(self, result: ItemResult) -> None:
        pass

    def concluded(self, report: Report) -> None:
        """The report is written. The run's processes may not have ended yet."""


@dataclass
class Results:
    """All that a report is made from. It grows as checks end, so an interrupted run has something to tell."""

    plan: list[Planned] | None = None
    passed_over: list[str] = field(default_factory=list)
    items: list[ItemResult] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    accepted: list[Accepted] = field(default_factory=list)
    postgres_version: str = ""
    interrupted: bool = False


def run_suites(
    job: Job,
    packs: Sequence[Pack],
    server: Server,
    secrets: Secrets,
    watcher: Watcher,
    workers: int,
    count: int,
    results: Results,
    teardown: ExitStack,
) -> None:
    """Fill `results`. The clean-up is left to `teardown`, so that an interrupted run can report first."""
    handover = Handover(
        job=job,
        server_url=server.url,
        prefix=server.prefix,
        planted=secrets.planted,
        scratch=teardown.enter_context(scratch_folder()),
        mask_key=secrets.key,
    )
    handover.events.touch()
    events = teardown.enter_context(handover.events.open("rb"))
    pytest = _start_pytest(handover, packs, workers, count)
    # Asked first, so that its workers stop their services before the scratch folder goes.
    teardown.callback(pytest.stop, 10)
    for event in _follow(events, lambda: pytest.exit_status is not None):
        for secret in event.secrets:
            secrets.add(secret)
        _take(event, results, watcher)
    if results.plan is None or pytest.exit_status not in ORDINARY_EXITS:
        results.problems.append(pytest.describe())


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder that goes even if the harness is killed, since services write their secrets into its logs."""
    with (
        tempfile.TemporaryDirectory(prefix="feynman-run-") as folder,
        Popen(
            ["/bin/sh", "-c", REMOVER, folder], stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, process_group=0
        ),
    ):
        yield Path(folder)


def _start_pytest(handover: Handover, packs: Sequence[Pack], workers: int, count: int) -> Process:
    scratch = handover.scratch
    (scratch / "pytest.ini").write_text(PYTEST_INI)
    for pack in packs:
        for suite in pack.suites:
            binding = f"from {package_name(pack)}.suites.{suite} import *\n"
            (scratch / f"test_{pack.name}__{suite}.py").write_text(binding, encoding="utf-8")
    options = [*PYTEST_OPTIONS.split(), "--feynman-run", f"--count={count}", "--basetemp=tmp"]
    if workers > 1:
        # A worker that crashes is not replaced and its item is not run again: that would hide a flake.
        options += [f"-n{workers}", "--dist=loadgroup", "--no-loadscope-reorder", "--max-worker-restart=0"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    env.pop("PYTHONOPTIMIZE", None)  # it would strip the assertions out of the drivers
    env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", HANDOVER_VARIABLE: handover.model_dump_json()}
    return Process(
        "pytest", [sys.executable, "-m", "pytest", *options], scratch / "pytest.log", env=env, cwd=scratch
    )


def _follow(events: BinaryIO, has_ended: Callable[[], bool]) -> Iterator[Event]:
    unfinished_line = b""
    while True:
        ended = has_ended()
        *lines, unfinished_line = (unfinished_line + events.read()).split(b"\n")
        yield from map(Event.model_validate_json, lines)
        if ended:
            return
        wait_for(
            lambda: has_ended() or os.fstat(events.fileno()).st_size > events.tell(), "pytest", float("inf")
        )


def _take(event: Event, results: Results, watcher: Watcher) -> None:
    if refusal := event.usage_error or (event.result and event.result.cannot_start):
        raise StartError(refusal)
    if event.plan is not None and results.plan is None:
        results.plan, results.passed_over = event.plan, event.passed_over
        watcher.planned(len(event.plan))
    if event.result:
        results.items.append(event.result)
        watcher.finished(event.result)
