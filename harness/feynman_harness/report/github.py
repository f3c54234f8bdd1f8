"""In GitHub Actions: the report as the job's summary, and an annotation for each of the worst causes."""

import os
from collections.abc import Iterator
from pathlib import Path

from feynman_harness.report import markdown
from feynman_harness.report.causes import open_causes
from feynman_harness.report.model import Finding, Report
from feynman_harness.report.overview import headline
from feynman_harness.report.text import one_line, printable

MOST_CAUSES = 9  # GitHub shows ten errors for a step, and the verdict is one
LEVELS = {"PASS": "notice", "CONDITIONAL_PASS": "warning", "FAIL": "error", "INCONCLUSIVE": "error"}
MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
PROPERTY_ESCAPES = MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


def publish(report: Report) -> None:
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    for annotation in _annotations(report):
        print(annotation, flush=True)
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(summary).open("a", encoding="utf-8") as file:
                file.write(markdown.render(report) + "\n")
        except OSError as error:  # as in a container that lacks the runner's folder; the verdict stands
            print(_command("warning", f"Cannot write the job summary: {error.strerror}"), flush=True)


def _annotations(report: Report) -> Iterator[str]:
    yield _command(LEVELS[report.verdict], headline(report), title=f"feynman {report.command}")
    for cause in open_causes(report)[:MOST_CAUSES]:
        message = f"{one_line(cause.lead.summary, 600)}\n{cause.lead.replay}"
        title = ": ".join(filter(None, [cause.clause.id, cause.harm]))
        yield _command("error", message, title=title, **_place(report, cause.lead))


def _place(report: Report, finding: Finding) -> dict[str, str]:
    """The line of the target file that declares the finding's rule or operation."""
    file = Path(report.subject.target_file).resolve()
    workspace = Path(os.environ.get("GITHUB_WORKSPACE", "")).resolve()
    if not file.is_file() or not file.is_relative_to(workspace):
        return {}
    lines = file.read_text(encoding="utf-8", errors="replace").split("\n")
    names = [f'"{name}"' for name in (finding.clause, finding.operation) if name]
    number = next((n for name in names for n, line in enumerate(lines, 1) if name in line), 1)
    return {"file": file.relative_to(workspace).as_posix(), "line": str(number)}


def _command(level: str, message: str, **properties: str) -> str:
    pairs = (f"{name}={printable(value).translate(PROPERTY_ESCAPES)}" for name, value in properties.items())
    return f"::{level} {','.join(pairs)}::{printable(message).translate(MESSAGE_ESCAPES)}"
