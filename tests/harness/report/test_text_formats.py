"""Text from outside stays text, and no credential gets out."""

import io
from datetime import UTC, datetime
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from feynman_harness.errors import UsageError
from feynman_harness.report import files, junit, markdown, terminal
from feynman_harness.report.model import Check, ClauseResult, Finding, Report, Subject

AWKWARD = "`` <img src=x> | [link](http://x) @team **b** [red]r[/red] ]]> \x1b[2J \x00 \u202e\n```\n# heading"


def report(failures=1):
    def clause(id, status):
        check = Check(clause=id, name=AWKWARD, status=status, detail=AWKWARD, finding="F-1")
        texts = dict.fromkeys(("source", "says", "advice", "reason"), AWKWARD)
        return ClauseResult(id=id, level="frozen", status=status, checks=[check], **texts)

    ids = [f"C-{number}" for number in range(failures)]
    return Report(
        verdict="FAIL",
        reason="Clauses failed.",
        command="verify",
        started=datetime(2030, 1, 1, tzinfo=UTC),
        seconds=1,
        subject=Subject(target=AWKWARD, target_file="f", harness_version="1", contract_hash="h", seed=0),
        clauses=[*(clause(id, "failed") for id in ids), clause("D", "inconclusive"), clause("E", "passed")],
        findings=[
            Finding(id="F-1", clause=id, summary=AWKWARD, detail=AWKWARD, item="i", seed=0) for id in ids
        ],
        problems=[AWKWARD],
        blind_spots=[AWKWARD],
    )


def test_markdown():
    page = MarkdownIt("commonmark").enable("table").render(markdown.render(report()))

    assert not any(markup in page for markup in ("<img", "<a ", "<strong>", "<h1>", "\x1b"))
    assert page.count("<td>") == 5 + 3
    assert "&lt;img src=x&gt; | [link]" in page


def test_markdown_fits_a_pull_request_comment():
    text = markdown.render(report(failures=500))

    assert len(text) < 65_536
    assert text.startswith("## FAIL")
    assert text.endswith("The rest is in `report.html`.\n")


def test_junit():
    root = ElementTree.fromstring(junit.render(report()))

    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["4", "1", "2"]
    assert "<img src=x>" in root.find(".//failure").text


def test_terminal():
    screen = io.StringIO()
    terminal.show(Console(file=screen), report())

    assert "[red]r[/red] ]]> \\x1b[2J \\x00 \\u202e" in screen.getvalue()
    assert "\x1b" not in screen.getvalue()


def test_a_stored_report_opens_whole(tmp_path):
    files.write(report(), tmp_path)

    assert files.read(tmp_path) == report()


@pytest.mark.parametrize(
    ("text", "cause"), [("<html>", "not a report.json"), ('{"format": 2}', "has format 2")]
)
def test_another_file_is_refused_by_name(tmp_path, text, cause):
    (tmp_path / "report.json").write_text(text)

    with pytest.raises(UsageError, match=cause):
        files.read(tmp_path)
