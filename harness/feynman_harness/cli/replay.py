from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from feynman_harness.cli import options as o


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
    from feynman_harness.cli.stored import StoredReport
    from feynman_harness.runner.fingerprint import fingerprint
    from feynman_harness.runner.job import Job, Selection
    from feynman_harness.target.file import load_target

    if source is None:
        source = out if out and (out / "report.json").is_file() else o.DEFAULT_OUT
    stored = StoredReport(source)
    report, folder, found = stored.report, stored.folder, stored.finding(finding)
    if out is None or out.resolve() == folder.resolve():
        out = folder / "replay"  # the report that is replayed is evidence, and must not be overwritten
    job = Job(
        target=target or stored.target(),
        variant=variant or report.subject.variant,
        seed=found.seed,
        selection=Selection(item=found.item, focus=found.focus, replayed_clause=found.clause),
        arguments=stored.arguments(),
    )
    if not found.item.startswith("builtin/"):  # the built-in checks force their fault or schedule again
        now = fingerprint(load_target(job.target), job.variant)
        job.selection.must_recur = report.subject.fingerprint in (now, None)
    check("replay", job, out, postgres)
