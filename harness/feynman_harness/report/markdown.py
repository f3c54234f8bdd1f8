"""Markdown for a pull-request comment: the verdict first, and short enough to post."""

import re
from collections.abc import Iterable, Iterator, Sequence

from feynman_harness.report.model import ClauseResult, Report
from feynman_harness.report.text import one_line, printable, shorten

MOST_CHARACTERS = 60_000  # GitHub refuses a comment of more than 65,536
FINDINGS_A_CLAUSE = 2


def render(report: Report) -> str:
    blocks: list[str] = []
    room = MOST_CHARACTERS
    for block in _blocks(report):
        room -= len(block) + 2
        if room < 0:
            blocks.append("The rest is in `report.html`.")
            break
        blocks.append(block)
    return "\n\n".join(blocks) + "\n"


def code(text: str, limit: int = 300) -> str:
    """A code span: the one inline form in which markup, links and @mentions all stay text."""
    text = printable(one_line(text, limit))
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`" if text else ""


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join(
        "| " + " | ".join(str(cell).replace("|", "\\|") for cell in line) + " |" for line in lines
    )


def _fenced(text: str) -> str:
    fence = _fence(text, 3)
    return f"{fence}text\n{printable(text)}\n{fence}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _blocks(report: Report) -> Iterator[str]:
    subject = report.subject
    yield f"## {report.verdict}: {code(subject.target)}"
    yield report.reason + (f" Scope: {code(subject.scope)}." if subject.scope else "")
    counts = report.counts()
    yield table([status.replace("_", " ") for status in counts], [list(counts.values())])
    facts = {"variant": subject.variant, "commit": subject.commit, "contract": subject.contract_hash[:12]}
    yield " · ".join(
        f"{name} {code(value)}" for name, value in (facts | {"seed": str(subject.seed)}).items() if value
    )
    for problem in report.problems:
        yield _fenced(shorten(problem, 2000))
    if report.waivers:
        yield "### Waivers"
        rows = [
            (code(", ".join(w.clause)), w.state, code(w.owner), w.expires, code(w.reason))
            for w in report.waivers
        ]
        yield table(["Clause", "State", "Owner", "Expires", "Reason"], rows)
    unresolved = report.unresolved()
    for clause in unresolved:
        if clause.status == "failed":
            yield from _failure(report, clause)
    if doubtful := [clause for clause in unresolved if clause.status != "failed"]:
        yield "### Not judged"
        yield table(["Clause", "Status", "Why"], [(code(c.id), c.status, code(c.reason)) for c in doubtful])
    if report.stability:
        yield "### Stability"
        flaky = [
            (code(s.clause), f"{s.failures} of {s.runs}", s.seeds[:10])
            for s in report.stability
            if s.failures
        ]
        yield table(["Clause", "Failures", "Seeds"], flaky) if flaky else "No clause failed in any run."
    if since := report.since:
        yield f"### Since {since.started:%Y-%m-%d %H:%M} UTC ({since.verdict})"
        changes = [(code(c.clause), c.before or "absent", c.after or "absent") for c in since.changes]
        yield table(["Clause", "Before", "Now"], changes) if changes else "No clause changed its status."
    if report.blind_spots:
        yield "### What this run could not see"
        yield "\n".join(f"- {code(spot)}" for spot in report.blind_spots)


def _failure(report: Report, clause: ClauseResult) -> Iterator[str]:
    yield f"### {code(clause.id)} failed ({code(clause.source)})"
    yield f"Clause: {code(clause.says, 600)}\n\nFix: {code(clause.advice, 600)}"
    findings = report.findings_of(clause.id)
    for finding in findings[:FINDINGS_A_CLAUSE]:
        story = (shorten(finding.summary, 600), shorten(finding.detail, 1500), finding.replay)
        yield _fenced("\n\n".join(filter(None, story)))
    if (more := len(findings) - FINDINGS_A_CLAUSE) > 0:
        yield f"{more} more in `report.html`."
