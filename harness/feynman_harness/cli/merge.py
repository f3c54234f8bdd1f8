from pathlib import Path
from typing import Annotated

import typer

from feynman_harness.cli import options as o


def merge(
    reports: Annotated[list[Path], typer.Argument(help="Each shard's report.json, or its folder.")],
    target: Annotated[str | None, typer.Option(metavar="FILE", help="[default: the reports' target]")] = None,
    out: o.Out = o.DEFAULT_OUT,
) -> None:
    """Join the reports of a run's shards into its verdict."""
    from rich.console import Console

    from feynman_harness.cli.checking import show
    from feynman_harness.cli.stored import StoredReport
    from feynman_harness.report import commands, files, verdict
    from feynman_harness.runner import shards
    from feynman_harness.runner.job import Job
    from feynman_harness.target.file import load_target

    try:
        stored = [StoredReport(path) for path in reports]
    finally:
        files.clear(out)
    job = Job(target=target or stored[0].target(), arguments=stored[0].arguments())
    loaded = load_target(job.target)
    if Path(job.target).exists():
        job.target = str(loaded.path)
    report = shards.merge([(each.source, each.report) for each in stored], loaded, job)
    commands.add_to(report, out)
    files.write(report, out)
    show(Console(), report, out)
    raise typer.Exit(verdict.EXIT_STATUS[report.verdict])
