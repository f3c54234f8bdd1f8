from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from feynman_harness.cli import options as o
from feynman_harness.errors import UsageError, suggest


def replay(
    finding: Annotated[str, Argument(help="A finding's id, such as F-7c1d09aa.")],
    source: Annotated[
        Path | None,
        Option("--from", metavar="REPORT", help="The report that holds it.  [default: the one in --out]"),
    ] = None,
    target: Annotated[str | None, Option(metavar="FILE", help="[default: the report's target]")] = None,
    variant: o.Variant = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="[default: replay/ beside the report]")] = None,
    postgres: o.Postgres = None,
) -> None:
    """Repeat one finding's fault or schedule on a fresh database."""
    from feynman_harness.cli.checking import check
    from feynman_harness.report import files
    from feynman_harness.runner.fingerprint import fingerprint
    from feynman_harness.runner.job import Job, Selection
    from feynman_harness.target.file import load_target

    if source is None:
        source = out if out and (out / "report.json").is_file() else o.DEFAULT_OUT
    report = files.read(source)
    findings = {found.id.lower(): found for found in report.findings}
    found = findings.get(finding.strip().lower())
    if found is None:
        raise UsageError(
            f"{source} has no finding '{finding}'. {suggest(finding, (f.id for f in report.findings))}"
        )
    folder = source if source.is_dir() else source.parent
    if out is None or out.resolve() == folder.resolve():
        out = folder / "replay"  # the report that is replayed is evidence, and must not be overwritten
    job = Job(
        target=target or report.subject.target_file,
        variant=variant or report.subject.variant,
        seed=found.seed,
        selection=Selection(item=found.item, focus=found.focus, replayed_clause=found.clause),
        arguments=report.subject.arguments,
    )
    if not found.item.startswith("builtin/"):  # the built-in checks force their fault or schedule again
        now = fingerprint(load_target(job.target), job.variant)
        job.selection.must_recur = report.subject.fingerprint in (now, None)
    check("replay", job, out, postgres)
