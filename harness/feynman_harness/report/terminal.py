"""The terminal's view of a run: progress while it lasts, then what stands in the way and the verdict."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.text import Text

from feynman_harness.report.evidence import ItemResult
from feynman_harness.report.model import ClauseResult, Report
from feynman_harness.report.text import one_line, printable, shorten

COLOURS = {"PASS": "green", "CONDITIONAL_PASS": "yellow", "FAIL": "red", "INCONCLUSIVE": "yellow"}
FINDINGS_A_CLAUSE = 2


def say(console: Console, text: str = "", style: str = "", indent: int = 0) -> None:
    """Print as plain text, whatever it holds, and unwrapped, so that a command can be copied."""
    console.print(Text(textwrap.indent(printable(text), " " * indent), style), soft_wrap=True)


class LiveProgress:
    """A bar on a terminal; in a CI log, a line for each tenth of the work."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._task = progress.add_task("Checking", total=None)
        self._total = 0
        self._done = 0

    def planned(self, total: int) -> None:
        self._total = total
        self._progress.update(self._task, total=total)

    def finished(self, result: ItemResult) -> None:
        console = self._progress.console
        self._done += 1
        self._progress.advance(self._task)
        for clause in dict.fromkeys(check.clause for check in result.checks if check.status == "failed"):
            say(console, f"failed  {clause}  {result.item}", "red")
        total = max(self._total, 1)
        if not console.is_terminal and self._done * 10 // total > (self._done - 1) * 10 // total:
            say(console, f"{self._done}/{total} done")


@contextmanager
def live_progress(console: Console) -> Iterator[LiveProgress]:
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        yield LiveProgress(progress)


def show(console: Console, report: Report) -> None:
    doubtful = defaultdict(list)
    for clause in report.unresolved():
        if clause.status == "failed":
            _show_failure(console, report, clause)
        else:
            doubtful[clause.status.replace("_", " "), shorten(clause.reason, 1200)].append(clause.id)
    for (status, reason), clauses in doubtful.items():
        say(console, f"\n{', '.join(clauses)}: {status}", "bold yellow")
        say(console, reason, indent=2)
    for problem in report.problems:
        say(console, f"\n{problem}", "yellow")
    say(console)
    for waiver in report.waivers:
        say(
            console,
            f"Waiver {waiver.state}: {', '.join(waiver.clause)} ({waiver.owner}, to {waiver.expires})",
            "yellow",
        )
    for row in report.stability:
        seeds = f"  seeds {', '.join(map(str, row.seeds[:10]))}" if row.seeds else ""
        say(
            console,
            f"{row.clause}: {row.failures} of {row.runs} runs failed{seeds}",
            "red" if row.failures else "",
        )
    for change in report.since.changes if report.since else ():
        say(
            console,
            f"Changed: {change.clause} was {change.before or 'absent'}, is {change.after or 'absent'}",
        )
    for label, texts in (("Notice", report.notices), ("Left out", report.left_out)):
        for text in texts:
            say(console, f"{label}: {one_line(text)}")
    for line in _work_done(report):
        say(console, line)
    say(console, f"{report.verdict}: {report.reason}", f"bold {COLOURS[report.verdict]}")


def _show_failure(console: Console, report: Report, clause: ClauseResult) -> None:
    say(console, f"\n{clause.id} failed ({clause.source}): {clause.says}", "bold red")
    findings = report.findings_of(clause.id)
    for finding in findings[:FINDINGS_A_CLAUSE]:
        say(console, f"{finding.id}: {one_line(finding.summary, 500)}", indent=2)
        if finding.detail:
            say(console, shorten(finding.detail, 2500), "dim", indent=4)
        say(console, f"Replay: {finding.replay}", indent=4)
    if (more := len(findings) - FINDINGS_A_CLAUSE) > 0:
        say(console, f"{more} more in the report.", indent=2)
    say(console, f"Fix: {clause.advice}", indent=2)


def _work_done(report: Report) -> Iterator[str]:
    if report.subject.scope:
        yield f"Scope: {report.subject.scope}"
    yield "Clauses: " + ", ".join(
        f"{count} {status.replace('_', ' ')}" for status, count in report.counts().items()
    )
    work = {
        "checks": sum(len(clause.checks) for clause in report.clauses),
        "faults": sum(len(step.cells) for sweep in report.sweeps for step in sweep.steps),
        "schedules": sum(race.schedules for race in report.races),
        "shadow cases": sum(shadow.cases for shadow in report.shadows),
    }
    counted = ", ".join(f"{count} {name}" for name, count in work.items() if count) or "no checks"
    yield f"Work: {counted} in {report.seconds:.0f} s, seed {report.subject.seed}"
