"""What every checking command does: run, report, and exit with the verdict."""

import os
import shlex
from datetime import UTC, datetime
from pathlib import Path
from typing import NoReturn

import typer
from rich.console import Console

from feynman_harness.errors import UsageError, suggest
from feynman_harness.masking import Secrets
from feynman_harness.postgres.cluster import open_server
from feynman_harness.report import files, terminal, verdict
from feynman_harness.report.masked import fit_to_show
from feynman_harness.runner.catalogue import catalogue
from feynman_harness.runner.job import Job
from feynman_harness.runner.reporting import assemble
from feynman_harness.runner.runner import run_suites
from feynman_harness.target import placeholders
from feynman_harness.target.file import load_target
from feynman_harness.target.lab import Lab
from feynman_harness.target.pack import Pack, packs_of, relations_of
from feynman_harness.target.spec import Target

MOST_DEFAULT_WORKERS = 8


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
    started = datetime.now(UTC)
    try:
        earlier = files.read(since) if since else None
    finally:
        files.clear(out)
    target = load_target(job.target)
    packs = packs_of(target)
    _refuse_mistakes(job, target, packs)
    if Path(job.target).exists() and target.path.is_relative_to(Path(job.target).absolute()):
        job.target = str(target.path)  # pytest runs elsewhere, and so may a replay
    secrets = Secrets(placeholders.new_secrets())
    secrets.add_from_environment({**os.environ, "POSTGRES": postgres or ""})
    console = Console()
    with (
        secrets.masking_errors(),
        open_server(postgres) as server,
        terminal.live_progress(console) as progress,
    ):
        secrets.add_from_environment({"POSTGRES": server.url})
        postgres_version = server.admin.value("show server_version")
        workers = workers or _default_workers(job, target)
        results = run_suites(job, packs, server, secrets, progress, workers, count)
        if results.plan == []:  # nothing to check, but a service that cannot start is the first thing to hear
            with Lab(target, server, job.variant, secrets=secrets, packs=packs).launch():
                pass
    report = fit_to_show(assemble(command, job, target, packs, results, started), secrets)
    report.subject.postgres_version = postgres_version
    report.since = verdict.compare(earlier, report) if earlier else None
    for finding in report.findings:
        source = str(out.absolute() / "report.json")
        finding.replay = shlex.join(["feynman", "replay", finding.id, "--from", source])
    files.write(report, out)
    terminal.show(console, report)
    terminal.say(console, f"Report: {out / 'report.html'}")
    raise typer.Exit(verdict.EXIT_STATUS[report.verdict])


def _refuse_mistakes(job: Job, target: Target, packs: list[Pack]) -> None:
    """Find here what the pytest processes would otherwise find later, and report less clearly."""
    target.service_for(job.variant)
    relations_of(target, packs)
    clauses = catalogue(target, packs)
    for pattern in filter(None, [*job.selection.clauses, job.selection.replayed_clause]):
        if not any(verdict.matches_any(id, [pattern]) for id in clauses):
            raise UsageError(f"No clause of {target.name} matches '{pattern}'. {suggest(pattern, clauses)}")


def _default_workers(job: Job, target: Target) -> int:
    if job.selection.item:
        return 1
    # Checks wait on the service for about half of their time.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(2 * cores, MOST_DEFAULT_WORKERS)
    if target.contracts:
        return workers
    return min(workers, 2 * len(target.operations) + len(target.races) or 1)
