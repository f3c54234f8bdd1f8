"""What the terminal, report.md and GitHub are told: the worst first, every cause, and honest counts."""

import io
import json
from pathlib import Path

import pytest
from rich.console import Console

from feynman_harness.report import files, github, markdown, overview, terminal
from feynman_harness.report.fault_records import SweepGrid
from feynman_harness.report.statements import brief
from tests.harness.report.samples import COLUMNS, LONG_SELECT, passing, with_causes


def on_terminal(report):
    screen = io.StringIO()
    terminal.show(Console(file=screen), report)
    return screen.getvalue()


@pytest.mark.parametrize("render", [on_terminal, markdown.render])
def test_every_cause_has_a_line_and_the_most_harmful_comes_first(render):
    text = render(with_causes())

    causes = ["A payment is doubled", "The status is 400", "The name differs"]
    places = [text.index(cause) for cause in (*causes, *(f"Field {n} is added" for n in range(10, 30)))]
    assert places == sorted(places)
    assert "2 more of this cause" in text
    assert "F-5" not in text
    for fact in ('Extra: payments {"id": 2}', "Tags are not used", "applies the request again", "job_log"):
        assert fact in text


def test_the_headline_names_the_variant():
    assert on_terminal(with_causes()).endswith("Judged: orders, variant legacy.\n")
    assert markdown.render(with_causes()).startswith("## FAIL: `orders`, `variant legacy`\n")


def test_work_that_several_checks_share_is_counted_once():
    def grid(operation, **statuses):
        cells = [{"fault": fault, "status": status} for fault, status in statuses.items()]
        return SweepGrid(
            operation=operation, steps=[{"sql": sql, "cells": cells} for sql in ("INSERT", "COMMIT")]
        )

    report = with_causes()
    report.sweeps = [
        grid("pay", error="failed"),
        grid("pay", error="passed", kill="passed"),
        grid("ship", kill="passed"),
    ]
    report.races *= 2

    work = overview.work_done(report)

    assert (work["Crash sweeps"], work["Races"]) == (
        "6 faults at 4 steps of 2 operations",
        "4 schedules of 1 pair",
    )
    assert work["Checks"] == "4 checks of 4 clauses, and 1 that proved nothing"
    assert [cell.status for cell in overview.sweeps_of(report)[0].steps[0].cells] == ["failed", "passed"]


@pytest.mark.parametrize(
    ("step", "shown"),
    [
        (LONG_SELECT, "SELECT … FROM runs WHERE runs.run_uuid = ?"),
        (
            f'COMMIT of INSERT INTO s."t" ({COLUMNS}) VALUES ({"?, " * 30}?) '
            f"ON CONFLICT (a) DO NOTHING RETURNING {COLUMNS}",
            'COMMIT of INSERT INTO s."t" (…) VALUES … ON CONFLICT (a) DO NOTHING RETURNING …',
        ),
        (
            f"update 任务 set {'a = ?, ' * 20}b = ? where id in (select {COLUMNS} from jobs for update skip locked)",
            "update 任务 set … where id in (select … from jobs for update skip locked)",
        ),
        ("DELETE FROM jobs WHERE id = ?::VARCHAR", "DELETE FROM jobs WHERE id = ?"),
        ("UPDATE jobs SET state = 'paid' WHERE id = ?", None),
        ("SELECT pg_advisory_xact_lock(hashtextextended(concat(?, ?, ?), ?))", None),
        (f"SET bull:{'queue:' * 20}? ?", None),
        ("POST /v1/charges?note=it's", None),
    ],
)
def test_a_statement_is_shown_by_verb_table_and_condition(step, shown):
    assert brief(step) == (shown or step)


def test_github_gets_a_summary_and_annotations(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, value in {"ACTIONS": "true", "STEP_SUMMARY": "summary", "WORKSPACE": str(tmp_path)}.items():
        monkeypatch.setenv(f"GITHUB_{name}", value)
    Path("summary").write_text("An earlier command's\n")
    Path("feynman.toml").write_text('name = "orders"\n[[rules]]\nid = "ORD-1"\n')
    report = with_causes()
    report.findings[-1].summary = "100% doubled\n::add-mask::x"

    github.publish(report)

    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 10
    assert lines[0].startswith("::error title=feynman verify::FAIL: ")
    assert lines[1] == (
        "::error title=ORD-1%3A doubled or extra,file=feynman.toml,line=3"
        "::100%25 doubled ::add-mask::x%0Afeynman replay F-1"
    )
    assert Path("summary").read_text().startswith("An earlier command's\n## FAIL")


def test_nothing_is_published_outside_github(monkeypatch, capsys):
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)

    github.publish(passing())

    assert capsys.readouterr().out == ""


def test_a_services_words_are_no_commands_to_github():
    report = passing()
    report.problems = ["::stop-commands::x\n  ::error::y ##[group] value::text"]

    assert ": :stop-commands::x\n  : :error::y ## [group] value::text" in on_terminal(report)


def test_a_report_of_the_first_release_opens_whole(tmp_path):
    def holds(new, old):
        if isinstance(old, dict):
            return all(holds(new[key], value) for key, value in old.items())
        if isinstance(old, list):
            return all(holds(*pair) for pair in zip(new, old, strict=True))
        return new == old

    stored = Path(__file__).with_name("written_by_0.1.0.json")

    files.write(files.read(stored), tmp_path)

    assert holds(json.loads((tmp_path / "report.json").read_text()), json.loads(stored.read_text()))
    assert all("F-a914dc06" in file.read_text() for file in tmp_path.iterdir())
