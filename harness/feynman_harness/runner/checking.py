"""One whole run, from a target's name to its report. Every checking command comes through here."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

from feynman_harness.checks.planning import ITEM_PREFIX
from feynman_harness.errors import UsageError, suggest
from feynman_harness.masking import Secrets
from feynman_harness.postgres.cluster import open_server
from feynman_harness.report import commands, files, verdict
from feynman_harness.report.masked import fit_to_show, masked
from feynman_harness.report.model import Report
from feynman_harness.runner import operations
from feynman_harness.runner.catalogue import catalogue
from feynman_harness.runner.job import Job, Selection
from feynman_harness.runner.packages import import_target_driver
from feynman_harness.runner.reporting import assemble
from feynman_harness.runner.runner import Results, Watcher, run_suites, scratch_folder
from feynman_harness.runner.shards import results_of_shard
from feynman_harness.runner.workers import default_workers
from feynman_harness.target import accepted, placeholders
from feynman_harness.target.file import load_target
from feynman_harness.target.lab import Lab
from feynman_harness.target.pack import Pack, packs_of, relations_of
from feynman_harness.target.spec import Target


def check(
    target: str | Path | Job,
    *,
    variant: str | None = None,
    clauses: Sequence[str] = (),
    seed: int = 0,
    out: str | Path | None = None,
    postgres: str | None = None,
    workers: int | None = None,
    since: str | Path | None = None,
    count: int = 1,
    command: str = "verify",
    watcher: Watcher | None = None,
) -> Report:
    """Judge a target as `feynman verify` does, and return the report. It prints nothing.

    `target` is a target file, its folder or an installed target's name. The command line passes a `Job`, which
    holds the variant, clauses and seed too. The four files are written only if `out` names a folder; then an
    interrupted run writes what it has so far. Raises UsageError or StartError if the run cannot start.
    """
    started = datetime.now(UTC)
    if isinstance(target, Job):
        job = target.model_copy()
    else:
        job = Job(target=str(target), variant=variant, seed=seed, selection=Selection(clauses=list(clauses)))
    folder = Path(out) if out else None
    try:
        earlier = files.read(Path(since)) if since else None
    finally:
        if folder:
            files.clear(folder)
    postgres = postgres or os.environ.get("FEYNMAN_POSTGRES")
    secrets = Secrets(placeholders.new_secrets())
    secrets.add_from_environment({**os.environ, "POSTGRES": postgres or ""})
    with secrets.masking_errors(), ExitStack() as teardown:
        loaded, packs = _load(job)
        results = Results(accepted=accepted.read(loaded))
        watcher = watcher or Watcher()

        def conclude() -> Report:
            # Masked first, since an accepted cause is compared with the one that the report shows.
            results.items = [masked(item, secrets) if item.findings else item for item in results.items]
            shard = results_of_shard(job, results, secrets) if job.selection.shard else None
            report = fit_to_show(assemble(command, job, loaded, packs, results, started), secrets)
            report.shard = shard.model_dump(mode="json") if shard else None
            report.since = verdict.compare(earlier, report) if earlier else None
            if folder:
                commands.add_to(report, folder)
                files.write(report, folder)
            watcher.concluded(report)
            return report

        try:
            server = teardown.enter_context(open_server(postgres))
            secrets.add_from_environment({"POSTGRES": server.url})
            results.postgres_version = server.admin.value("show server_version")
            scratch = teardown.enter_context(scratch_folder())
            lab = Lab(
                loaded, server, job.variant, secrets=secrets, packs=packs, scratch=scratch, seed=job.seed
            )
            workers = workers or default_workers(lab, job.selection)
            if _has_suites(job, loaded):
                suite_workers = workers if loaded.contracts else 1
                run_suites(job, packs, server, secrets, watcher, suite_workers, count, results, teardown)
            results.passed_over += operations.passed_over(job, loaded)
            if operations.are_asked_for(job, loaded):
                lab.token_source = getattr(import_target_driver(loaded), "token", None)
                operations.OperationRun(lab, job, results, watcher, teardown).run(workers, count)
            elif not (results.plan or results.problems):
                # nothing to check, but a service that cannot start is the first thing to hear
                with lab.launch():
                    pass
            return conclude()
        except (KeyboardInterrupt, SystemExit):
            # Before the teardown, since CI sends SIGKILL a few seconds after its first signal.
            results.interrupted = True
            conclude()
            raise


def _load(job: Job) -> tuple[Target, list[Pack]]:
    """Finds the mistakes that the pytest processes would otherwise find later, and report less clearly."""
    target = load_target(job.target)
    packs = packs_of(target)
    target.service_for(job.variant)
    relations_of(target, packs)
    clauses = catalogue(target, packs)
    for pattern in filter(None, [*job.selection.clauses, job.selection.replayed_clause]):
        if not any(verdict.matches_any(id, [pattern]) for id in clauses):
            raise UsageError(f"No clause of {target.name} matches '{pattern}'. {suggest(pattern, clauses)}")
    if Path(job.target).exists() and target.path.is_relative_to(Path(job.target).absolute()):
        job.target = str(target.path)  # pytest runs in another folder
    return target, packs


def _has_suites(job: Job, target: Target) -> bool:
    """Whether pytest has anything to run. The target's own operations need none, and it is slow to start."""
    selection = job.selection
    if selection.operations or (selection.item or "").startswith(ITEM_PREFIX):
        return False
    if target.contracts or selection.item:
        return True
    if selection.fixture:
        return selection.fixture not in ("sweep", "race")
    return bool(target.model_fields_set & {"shadow", "migration"})
