from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from feynman_harness.cli import options as o
from feynman_harness.errors import UsageError


def accept(
    reason: Annotated[str, Option(metavar="TEXT", help="Why this may ship. The report shows it.")],
    findings: Annotated[
        list[str] | None, Argument(metavar="FINDING...", help="Ids such as F-7c1d09aa.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Every finding that can be accepted.")] = False,
    source: Annotated[
        Path, Option("--from", metavar="REPORT", help="The report that holds them.")
    ] = o.DEFAULT_OUT,
    target: Annotated[str | None, Option(metavar="FILE", help="[default: the report's target]")] = None,
) -> None:
    """Excuse the cause of a finding, so that only new causes fail."""
    from rich.console import Console

    from feynman_harness.cli.stored import StoredReport
    from feynman_harness.report.terminal import say
    from feynman_harness.target import accepted
    from feynman_harness.target.file import load_target

    if bool(findings) == everything:
        raise UsageError("Name the findings to accept, or give --all, but not both.")
    if not reason.strip():
        raise UsageError("--reason is blank. Say why this may ship: the reviewer reads it in the report.")
    stored = StoredReport(source)
    chosen = [stored.finding(id) for id in findings] if findings else stored.report.findings
    if not chosen:
        raise UsageError(f"{source} has no findings, so there is nothing to accept.")
    refusals = [
        f"{finding.id} cannot be accepted: it names no cause that a later run could recognise. "
        f"Fix it, or waive {finding.clause} under [[waivers]]."
        for finding in chosen
        if not finding.cause
    ]
    if refusals and (findings or len(refusals) == len(chosen)):
        raise UsageError("\n".join(refusals))
    name = target or stored.target()
    if not Path(name).exists():
        load_target(name)
        raise UsageError(f"'{name}' is an installed target. Copy its file into your project, and use that.")
    loaded, today = load_target(name), datetime.now(UTC).date()
    entries = [
        accepted.Accepted(clause=finding.clause, cause=finding.cause, reason=reason, date=today)
        for finding in chosen
        if finding.cause
    ]
    added = accepted.add(loaded, entries)
    console = Console()
    for line in (*(f"Accepted {entry.clause}: {entry.cause}" for entry in added), *refusals):
        say(console, line)
    file = accepted.file_of(loaded)
    say(
        console, f"Wrote {file}. Commit it with the target file." if added else f"Already accepted in {file}."
    )
