"""`feynman accept`, and what its entries do to later runs."""

import shlex
import shutil
from datetime import UTC, datetime
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from feynman_harness.cli import app
from feynman_harness.errors import UsageError
from feynman_harness.report import commands, files, junit
from feynman_harness.report.evidence import Evidence
from feynman_harness.runner.job import Job, Selection
from feynman_harness.runner.reporting import assemble
from feynman_harness.runner.runner import Results
from feynman_harness.target import accepted
from feynman_harness.target.file import load_target
from feynman_harness.target.pack import packs_of
from tests.support.command import feynman

DOUBLES = """
@clause("N-1")
def test_doubles(evidence):
    evidence.failed("N-1", "Two notes", harm="doubled", cause="add: a note for ann@example.test is doubled")
"""
AWKWARD = 'a "quote", a \\ and\na [[second]] line: 潮汐'


@pytest.fixture
def judge(notes, monkeypatch):
    """Assembles and stores the report of a run in which N-1 failed for these causes."""
    monkeypatch.chdir(notes)

    def report_of(*causes, doubt=False, **selection):
        target, evidence = load_target("feynman.toml"), Evidence("item", ["N-1", "N-2"])
        evidence.passed("N-1")
        evidence.passed("N-2")
        for place, cause in enumerate(causes):
            evidence.failed("N-1", "wrong", name=str(place), cause=cause)
        if doubt:
            evidence.inconclusive("N-1", "a fault never fired")
        results = Results(plan=[], items=[evidence.result], accepted=accepted.read(target))
        job = Job(target=str(target.path), selection=Selection(**selection))
        report = assemble("verify", job, target, packs_of(target), results, datetime.now(UTC))
        commands.add_to(report, notes / "feynman-report")
        files.write(report, notes / "feynman-report")
        return report

    return report_of


def accept(*arguments):
    done = CliRunner().invoke(app, ["accept", *arguments], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def test_an_entry_excuses_its_cause_wherever_it_shows_and_no_other(judge):
    accept(judge(AWKWARD).findings[0].id.lower(), "--reason", AWKWARD)

    same, new = judge(AWKWARD, AWKWARD), judge("another", AWKWARD)

    assert (same.verdict, len(same.accepted[0].findings)) == ("CONDITIONAL_PASS", 2)
    assert [(finding.accepted, finding.accept) for finding in same.findings] == [(AWKWARD, "")] * 2
    assert new.verdict == "FAIL"
    assert len(ElementTree.fromstring(junit.render(new)).findall(".//failure")) == 1


def test_an_entry_excuses_no_doubt_and_no_replay(judge):
    judge("doubled")
    accept("--all", "--reason", "known")

    assert judge("doubled", doubt=True).verdict == "INCONCLUSIVE"
    assert judge("doubled", item="item").verdict == "FAIL"


def test_only_a_full_run_says_that_an_entry_is_no_longer_needed(judge):
    judge("doubled")
    accept("--all", "--reason", "known")

    fixed = judge()

    assert (fixed.verdict, fixed.accepted[0].findings) == ("PASS", [])
    assert judge(clauses=["N-1"]).accepted == judge(doubt=True).accepted == []


def test_all_leaves_what_has_no_cause_failing(judge):
    judge("doubled", "")

    assert "waive N-1" in accept("--all", "--reason", "known")
    assert judge("doubled", "").verdict == "FAIL"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("{0} {1} --reason x", "cannot be accepted"),
        ("{0} F-0 --reason x", "has no finding 'F-0'"),
        ("{0} --reason ' '", "--reason is blank"),
        ("--reason x", "Name the findings"),
        ("{0} --all --reason x", "not both"),
        ("{0} --reason x --target reference", "installed target"),
    ],
)
def test_a_refusal_writes_nothing(judge, notes, arguments, message):
    ids = [finding.id for finding in judge("doubled", "").findings]

    with pytest.raises(UsageError, match=message):
        accept(*shlex.split(arguments.format(*ids)))

    assert not list(notes.glob("*.accepted.toml"))


def test_a_file_that_was_edited_keeps_its_text(judge, notes):
    file = notes / "feynman.accepted.toml"
    edited = (
        b'\xef\xbb\xbf# ours\r\n[[accepted]]\r\nclause = "n-1"\r\ncause = "old"\r\nreason = "known" # see'
    )
    file.write_bytes(edited)
    judge("old", "new", "new")

    accept("--all", "--reason", "known")

    assert file.read_bytes().startswith(edited)
    assert [entry.cause for entry in judge("old", "new").accepted if entry.findings] == ["old", "new"]
    assert "Already accepted" in accept("--all", "--reason", "again")


def test_a_report_is_not_applied_to_another_service(judge, edit):
    judge("doubled")
    edit("feynman.toml", 'name = "notes"', 'name = "billing"')

    with pytest.raises(UsageError, match="describes another service"):
        accept("--all", "--reason", "known")


def test_a_reports_commands_work_in_another_checkout(run, notes, edit, postgres):
    edit("pack/suites/notes.py", None, DOUBLES)
    first = run("verify", "--workers", "1")
    [finding] = first.report["findings"]
    checkout = shutil.copytree(notes, notes.with_name("another"))
    assert str(notes.parent) not in first.output + (first.out / "report.json").read_text()

    def there(*arguments):
        return feynman(*arguments, cwd=checkout, env={"FEYNMAN_POSTGRES": postgres.url})

    assert there(*shlex.split(finding["accept"])[1:-1], "Harmless").status == 0
    second = there("verify", "--workers", "1")

    assert (second.status, second.report["verdict"]) == (0, "CONDITIONAL_PASS")
    assert "Accepted: N-1, add: a note for [masked] is doubled (Harmless)" in second.output
    assert not (notes / "feynman.accepted.toml").exists()
