"""The terminal's view of a run: progress while it lasts, then what stands in the way and the verdict."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.text import Text

from feynman_harness.report.causes import Cause, evidence_text, open_causes, worth_telling_in_full
from feynman_harness.report.evidence import ItemResult
from feynman_harness.report.model import Report
from feynman_harness.report.overview import headline, plural, work_done
from feynman_harness.report.text import inert, one_line, shorten

COLOURS = {"PASS": "green", "CONDITIONAL_PASS": "yellow", "FAIL": "red", "INCONCLUSIVE": "yellow"}
IN_FULL_FOR_A_CLAUSE = 3
MOST_IN_FULL = 12


def say(console: Console, text: str = "", style: str = "", indent: int = 0) -> None:
    """Print as plain text, whatever it holds, and unwrapped, so that a command can be copied."""
    console.print(Text(textwrap.indent(inert(text), " " * indent), style), soft_wrap=True)


class LiveProgress:
    """A bar on a terminal; in a CI log, a line for each tenth of the work."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._task = progress.add_task("Checking", total=None)
        self._total = 0
        self._done = 0

    def stop(self) -> Console:
        """Take the bar off the screen, and hand over the console."""
        if self._progress.live.is_started:
            self._progress.stop()
        return self._progress.console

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
    _show_causes(console, open_causes(report))
    doubtful = defaultdict(list)
    for clause in report.unresolved():
        if clause.status != "failed" or not any(check.finding for check in clause.checks):
            doubtful[clause.status.replace("_", " "), shorten(clause.reason, 1200)].append(clause.id)
    for (status, reason), clauses in doubtful.items():
        say(console, f"\n{', '.join(clauses)}: {status}", "bold yellow")
        say(console, reason, indent=2)
    for problem in report.problems:
        say(console, f"\n{problem}", "yellow")
    say(console)
    for line in _exceptions(report):
        say(console, line, "yellow")
    for row in report.stability:
        seeds = f"  seeds {', '.join(map(str, row.seeds[:10]))}" if row.seeds else ""
        line = f"{row.clause}: {row.failures} of {row.runs} runs failed{seeds}"
        say(console, line, "red" if row.failures else "")
    for line in _summary(report):
        say(console, line)
    say(console, headline(report), f"bold {COLOURS[report.verdict]}")


def _show_causes(console: Console, causes: list[Cause]) -> None:
    """The worst causes in full, and then every other one in a line."""
    in_full = worth_telling_in_full(causes, IN_FULL_FOR_A_CLAUSE, MOST_IN_FULL)
    for clause, group in groupby(in_full, lambda cause: cause.clause):
        say(console, f"\n{clause.id} failed ({clause.source}): {clause.says}", "bold red")
        for cause in group:
            finding = cause.lead
            say(console, f"{finding.id}: {_in_a_line(cause, 500)}", indent=2)
            if story := evidence_text(finding, 2500):
                say(console, story, "dim", indent=4)
            for label, command in (("Replay", finding.replay), ("Accept", finding.accept)):
                if command:
                    say(console, f"{label}: {command}", indent=4)
        say(console, f"Fix: {clause.advice}", indent=2)
    told = {cause.lead.id for cause in in_full}
    if others := [cause for cause in causes if cause.lead.id not in told]:
        say(console, f"\n{plural(len(others), 'more cause')}, worst first:", "bold red")
    for cause in others:
        say(console, f"{cause.lead.id} {cause.clause.id}: {_in_a_line(cause, 240)}", indent=2)


def _in_a_line(cause: Cause, limit: int) -> str:
    harm = f"[{cause.harm}] " if cause.harm else ""
    more = f" (and {len(cause.findings) - 1} more of this cause)" if cause.findings[1:] else ""
    return f"{harm}{one_line(cause.lead.summary, limit)}{more}"


def _exceptions(report: Report) -> Iterator[str]:
    for waiver in report.waivers:
        yield f"Waiver {waiver.state}: {', '.join(waiver.clause)} ({waiver.owner}, to {waiver.expires})"
    for entry in report.accepted:
        state = "Accepted" if entry.findings else "Accepted, but no longer needed"
        yield f"{state}: {entry.clause}, {one_line(entry.cause)} ({one_line(entry.reason)})"


def _summary(report: Report) -> Iterator[str]:
    for change in report.since.changes if report.since else ():
        yield f"Changed: {change.clause} was {change.before or 'absent'}, is {change.after or 'absent'}"
    for label, texts in (("Notice", report.notices), ("Left out", report.left_out)):
        yield from (f"{label}: {one_line(text, 600)}" for text in texts)
    if report.subject.scope:
        yield f"Scope: {report.subject.scope}"
    counts = (f"{count} {status.replace('_', ' ')}" for status, count in report.counts().items())
    yield f"Clauses: {', '.join(counts)}"
    yield f"Work: {'; '.join(work_done(report).values())}; in {report.seconds:.0f} s, seed {report.subject.seed}"
