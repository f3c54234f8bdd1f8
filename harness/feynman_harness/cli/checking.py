"""What every checking command does: run, show the report, and exit with the verdict."""

from pathlib import Path
from typing import NoReturn

import typer
from rich.console import Console

from feynman_harness import api
from feynman_harness.report import github, terminal, verdict
from feynman_harness.report.evidence import ItemResult
from feynman_harness.report.model import Report
from feynman_harness.runner.job import Job
from feynman_harness.runner.runner import Watcher


def check(
    command: str,
    job: Job,
    out: Path,
    postgres: str | None = None,
    *,
    workers: int | None = None,
    since: Path | None = None,
    count: int = 1,
) -> NoReturn:
    with terminal.live_progress(Console()) as progress:
        report = api.check(
            job,
            command=command,
            out=out,
            postgres=postgres,
            workers=workers,
            since=since,
            count=count,
            watcher=_OnTerminal(progress, out),
        )
    if report.shard and not (report.clauses or report.problems):
        raise typer.Exit(0)  # there are more shards than checks, and only the merge is a verdict
    raise typer.Exit(verdict.EXIT_STATUS[report.verdict])


class _OnTerminal(Watcher):
    def __init__(self, progress: terminal.LiveProgress, out: Path) -> None:
        self._progress = progress
        self._out = out

    def planned(self, total: int) -> None:
        self._progress.planned(total)

    def finished(self, result: ItemResult) -> None:
        self._progress.finished(result)

    def concluded(self, report: Report) -> None:
        show(self._progress.stop(), report, self._out)


def show(console: Console, report: Report, out: Path) -> None:
    github.publish(report)
    terminal.show(console, report)
    terminal.say(console, f"Report: {out / 'report.html'}")
