"""Markdown for a pull-request comment: the verdict first, and short enough to post."""

import re
from collections.abc import Iterable, Iterator, Sequence

from feynman_harness.report.causes import Cause, evidence_text, open_causes, worth_telling_in_full
from feynman_harness.report.model import Report
from feynman_harness.report.overview import variants, work_done
from feynman_harness.report.text import one_line, printable, shorten

MOST_CHARACTERS = 60_000  # GitHub refuses a comment of more than 65,536
IN_FULL_FOR_A_CLAUSE = 3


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
    """Each cause gets a line before any gets its evidence, since the end may not fit."""
    causes = open_causes(report)
    yield from _head(report)
    for problem in report.problems:
        yield _fenced(shorten(problem, 2000))
    if causes:
        yield "### What is wrong, worst first"
        yield _index(causes)
    if doubtful := [clause for clause in report.unresolved() if clause.status != "failed"]:
        yield "### Not judged"
        yield table(["Clause", "Status", "Why"], [(code(c.id), c.status, code(c.reason)) for c in doubtful])
    yield from _exceptions(report)
    yield from _history(report)
    for heading, texts in (
        ("Notices", report.notices),
        ("Left out by design", report.left_out),
        ("What this run could not see", report.blind_spots),
    ):
        if texts:
            yield f"### {heading}"
            yield "\n".join(f"- {code(text, 600)}" for text in texts)
    for cause in worth_telling_in_full(causes, IN_FULL_FOR_A_CLAUSE, len(causes)):
        yield _in_full(cause)


def _head(report: Report) -> Iterator[str]:
    subject = report.subject
    partial = (
        f" (partial run: {report.partial or 'not every clause'})" if subject.scope or report.partial else ""
    )
    yield f"## {report.verdict}{partial}: " + ", ".join(
        map(code, filter(None, [subject.target, variants(report)]))
    )
    yield report.reason + (f" Scope: {code(subject.scope)}." if subject.scope else "")
    counts = report.counts()
    yield table([status.replace("_", " ") for status in counts], [list(counts.values())])
    facts = {"commit": subject.commit, "contract": subject.contract_hash[:12], "seed": str(subject.seed)}
    yield " · ".join(f"{name} {code(value)}" for name, value in facts.items() if value)
    yield "\n".join(f"- {name}: {code(work)}" for name, work in work_done(report).items())


def _index(causes: Sequence[Cause]) -> str:
    """A line for each cause. The lines grow shorter as they grow many, and past that the least harmful go."""
    room = MOST_CHARACTERS * 3 // 4
    limit = min(400, max(60, room // len(causes) - 90))
    lines: list[str] = []
    for cause in causes:
        more = f" (and {len(cause.findings) - 1} more of this cause)" if cause.findings[1:] else ""
        harm = f"**{cause.harm}** " if cause.harm else ""
        line = (
            f"- {harm}{code(cause.clause.id)} {code(cause.lead.summary, limit)} {code(cause.lead.id)}{more}"
        )
        room -= len(line) + 1
        if room < 0:
            return "\n".join([*lines, f"- {len(causes) - len(lines)} more are in `report.html`."])
        lines.append(line)
    return "\n".join(lines)


def _exceptions(report: Report) -> Iterator[str]:
    if report.waivers:
        yield "### Waivers"
        yield table(
            ["Clause", "State", "Owner", "Expires", "Reason"],
            [
                (code(", ".join(w.clause)), w.state, code(w.owner), w.expires, code(w.reason))
                for w in report.waivers
            ],
        )
    if report.accepted:
        yield "### Accepted findings"
        yield table(
            ["Clause", "Cause", "Reason", "Findings"],
            [
                (code(a.clause), code(a.cause), code(a.reason), len(a.findings) or "none: no longer needed")
                for a in report.accepted
            ],
        )


def _history(report: Report) -> Iterator[str]:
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


def _in_full(cause: Cause) -> str:
    clause, finding = cause.clause, cause.lead
    commands = "\n".join(filter(None, [finding.replay, finding.accept]))
    parts = [
        f"### {code(finding.id)}: {code(clause.id)} failed ({code(clause.source)})",
        f"Clause: {code(clause.says, 600)}",
        _fenced(f"{shorten(finding.summary, 600)}\n\n{evidence_text(finding, 1500)}".rstrip()),
        f"Fix: {code(clause.advice, 600)}",
        commands and _fenced(commands),
    ]
    return "\n\n".join(filter(None, parts))
