"""`feynman verify` and its relatives, through the real command."""

import json
import re
import shlex
import subprocess
import sys
from xml.etree import ElementTree

import pytest

SERIAL = ("--workers", "1")
SUITE = "pack/suites/notes.py"
FILES = ("report.json", "junit.xml", "report.md", "report.html")


def test_a_good_service_passes_whatever_pytest_settings_surround_it(run, notes, postgres):
    (notes / "conftest.py").write_text("raise SystemExit('the project has a conftest of its own')")
    (notes / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option")
    before = postgres.admin.rows("select datname from pg_database order by 1")

    done = run("verify", "--workers", "2", PYTEST_ADDOPTS="-k nothing", PYTEST_PLUGINS="missing")

    assert (done.status, done.report["verdict"], done.report["format"]) == (0, "PASS", 1), done.output
    assert done.statuses == {"N-1": "passed", "N-2": "passed", "N-3": "not_checked"}
    assert sorted(file.name for file in done.out.iterdir()) == sorted(FILES)
    assert postgres.admin.rows("select datname from pg_database order by 1") == before


def test_a_failure_is_reported_without_secrets_and_replays(run, postgres):
    done = run("verify", "--variant", "leak", *SERIAL, PYTHONOPTIMIZE="1")

    assert (done.status, done.statuses["N-2"]) == (1, "failed"), done.output
    [finding] = done.report["findings"]
    assert "Bearer [masked:" in finding["log"]
    written = done.output + "".join((done.out / name).read_text() for name in FILES)
    assert postgres.admin.connection.info.password not in written
    assert not re.search(r"eyJ[\w-]+\.[\w-]+\.|\b[0-9a-f]{48}\b", written)
    [case] = ElementTree.parse(done.out / "junit.xml").findall(".//testcase[failure]")
    assert case.get("classname") == "N-2"

    replayed = run(*shlex.split(finding["replay"])[1:])

    assert replayed.status == 1
    again = json.loads((done.out / "replay/report.json").read_text())
    assert [found["id"] for found in again["findings"]] == [finding["id"]]
    assert done.report["command"] == "verify"


def test_a_replay_whose_check_is_gone_is_inconclusive(run, edit):
    [finding] = run("verify", "--variant", "lenient", *SERIAL).report["findings"]
    edit("pack/matrices/statuses.yaml", "id: blank", "id: renamed")

    assert run("replay", finding["id"]).status == 3


def test_a_replay_passes_only_once_something_has_changed(run, edit, notes):
    check = "@clause('N-2')\ndef test_luck():\n    import os\n    assert 'UNLUCKY' not in os.environ\n"
    edit(SUITE, None, check)
    [finding] = run("verify", "--clause", "N-2", *SERIAL, UNLUCKY="1").report["findings"]
    (notes / "verify.log").write_text("what the shell captured")

    unchanged = run("replay", finding["id"])
    edit("service.py", None, "# fixed\n")

    assert (unchanged.status, "did not recur" in unchanged.output) == (3, True), unchanged.output
    assert run("replay", finding["id"]).status == 0


WORDINGS = {
    "status = 500; assert status == 200": "Expected 200, got 500, for `status`",
    "n = 3; assert n <= 1, 'Too many rows'": "Too many rows (expected at most 1, got 3)",
    "rows = [1]; assert not rows": "Expected `not rows` to hold, got not [1]",
    "row = {'id': 1, 'title': 'x' * 255}; assert row == {'id': 1, 'title': 'x' * 50_000}": (
        "(50000 characters expected, 255 found), for `row`"
    ),
    "ids = [*range(9000)]; assert ids == [*range(8000), 7]": "Expected 7, got 8000 (item 8001), for `ids`",
    "row = {'password': 'hunter2' * 99}; assert row == {'password': 'hunter2' * 98}": "for `row`",
    "assert False, 'y' * 50_000": "(49400 more characters)",
}


def test_a_finding_says_expected_and_got_in_a_short_sentence(run, edit):
    for number, body in enumerate(WORDINGS):
        lines = "\n    ".join(body.split("; "))
        edit(SUITE, None, f"@clause('N-2')\ndef test_{number}():\n    {lines}\n")

    findings = run("verify", "--clause", "N-2", *SERIAL, CI="true").report["findings"]

    for finding, words in zip(findings, WORDINGS.values(), strict=True):
        assert finding["summary"].endswith(words)
        assert "hunter2" not in finding["summary"]
        assert len(finding["summary"] + finding["detail"]) < 1200
        assert "notes.py:" in finding["detail"]


def test_a_service_that_cannot_start_ends_the_run_and_leaves_no_old_report(run, notes):
    (notes / "feynman-report").mkdir()
    (notes / "feynman-report/report.json").write_text('{"verdict": "PASS"}')

    done = run("verify", "--variant", "dead", *SERIAL)

    assert done.status == 2
    assert "exited with status 3" in done.output
    assert "flux capacitor" in done.output
    assert not (done.out / "report.json").exists()


def test_a_service_that_dies_under_a_check_fails_it_with_its_last_words(run):
    done = run("verify", "--variant", "crash", "--clause", "n-2", *SERIAL)

    assert done.statuses == {"N-2": "failed"}
    assert "exited with status 7" in done.output
    assert "out of cheese" in done.output


def test_whatever_proves_nothing_is_never_a_pass(run, edit):
    bodies = {
        "X-BROKEN": ("raise KeyError('a bug in the check')", "inconclusive"),
        "X-SKIPPED": ("pytest.skip('not today')", "not_checked"),
        "X-XFAIL": ("pytest.xfail('known')", "inconclusive"),
        "X-COLUMN": ("stack.db.rows('select author from note')", "not_checked"),
        "X-RECORDED": ("evidence.inconclusive('X-RECORDED', 'the fault never fired')", "inconclusive"),
        "X-THREAD": ("t = threading.Thread(target=lambda: 1 / 0); t.start(); t.join()", "inconclusive"),
        "X-RETURNED": ("return 1 == 2", "inconclusive"),
        "X-TWO-QUERIES": ("assert not stack.db.rows('select where false; select 1')", "inconclusive"),
        "X-KILLED": ("os._exit(0)", "inconclusive"),
        "X-AFTERWARDS": ("pass", "inconclusive"),
    }
    edit("pack/pack.yaml", "[id, text]", "[id, text, author]")
    edit(SUITE, None, "\nimport os, pytest, threading\n")
    for id in [*bodies, "X-UNTESTED"]:
        edit(
            "pack/clauses/notes.yaml", None, f"- {{id: {id}, source: s, level: frozen, says: s, advice: a}}\n"
        )
    for number, (id, (body, _)) in enumerate(bodies.items()):
        edit(SUITE, None, f"@clause('{id}')\ndef test_{number}(stack, evidence):\n    {body}\n")

    done = run("verify", "--clause", "X-*", *SERIAL)

    assert done.status == 3, done.output
    assert done.statuses == {id: status for id, (_, status) in bodies.items()} | {"X-UNTESTED": "not_checked"}
    assert "has no column 'author'" in done.output
    assert not ElementTree.parse(done.out / "junit.xml").findall(".//skipped")


def test_a_check_with_no_parameters_is_not_lost_beside_one_that_passes(run, edit):
    edit(
        SUITE,
        None,
        "import pytest\n@clause('N-1')\n@pytest.mark.parametrize('x', [])\ndef test_none(x): pass",
    )

    done = run("verify", *SERIAL)

    assert (done.status, done.statuses["N-1"]) == (3, "not_checked"), done.output


def test_a_clause_that_is_asked_for_is_accounted_for(run):
    done = run("verify", "--clause", "N-1", "--clause", "FAULT-EXIT", *SERIAL)

    assert (done.status, done.statuses) == (3, {"N-1": "passed", "FAULT-EXIT": "not_checked"}), done.output


def test_a_rule_with_a_mistyped_id_stops_the_run(run, edit):
    edit("pack/pack.yaml", None, "rules:\n  - {id: N-11, says: s, never: select 1}\n")

    done = run("verify", *SERIAL)

    assert (done.status, "the rule 'N-11' is no clause" in done.output) == (2, True), done.output


def test_a_death_fails_a_check_that_launched_the_service_and_saw_nothing(run, edit):
    check = """
@clause("N-1")
def test_nothing_is_written(lab):
    with lab.launch() as stack:
        stack.spawn("exit 7").wait()
        assert not stack.db.exists("select from note")
"""
    edit(SUITE, None, check)

    done = run("verify", *SERIAL)

    assert (done.statuses["N-1"], "exited with status 7" in done.output) == ("failed", True), done.output


def test_a_password_that_is_a_word_of_the_report_breaks_nothing(run):
    done = run("verify", "--variant", "lenient", *SERIAL, POSTGRES_PASSWORD="summary")

    assert (done.status, done.statuses["N-2"]) == (1, "failed"), done.output


def test_a_run_that_checks_nothing_is_inconclusive(run, edit):
    edit("feynman.toml", '["pack"]', "[]")

    done = run("verify")

    assert (done.status, done.report["verdict"]) == (3, "INCONCLUSIVE")


@pytest.mark.parametrize(
    ("addition", "message"),
    [
        ("def test_unmarked(): pass", "checks no clause"),
        ("@clause('N-11')\ndef test_typo(): pass", "unknown clause 'N-11'. Did you mean 'N-1'?"),
        ("import no_such_module", "No module named 'no_such_module'"),
        ("import pytest\npytest.importorskip('no_such_module')", "skips itself"),
    ],
)
def test_a_mistake_in_a_suite_stops_the_run(run, edit, addition, message):
    edit(SUITE, None, addition)

    done = run("verify", *SERIAL)

    assert done.status == 2
    assert message in done.output


def test_conventions_waivers_and_changes_since_an_earlier_report(run, edit):
    run("verify", *SERIAL)
    edit("feynman.toml", 'name = "notes"', 'name = "notes"\nconventions = true')
    edit(
        "feynman.toml",
        None,
        '[[waivers]]\nclause = "N-3"\nowner = "storage"\nreason = "r"\nexpires = 2999-01-01\n',
    )

    done = run("verify", "--since", "feynman-report", *SERIAL)

    assert (done.status, done.report["verdict"]) == (0, "CONDITIONAL_PASS")
    assert done.report["since"]["changes"] == [{"clause": "N-3", "before": "not_checked", "after": "waived"}]
    assert done.report["since"]["contract_changed"]


def test_stability_counts_each_failure_with_its_seed(run, edit):
    edit(SUITE, None, "@clause('N-2')\ndef test_flaky(evidence):\n    assert evidence.seed != 42\n")

    done = run("stability", "--count", "4", "--seed", "40", "--workers", "2")

    assert done.status == 1
    assert done.report["stability"] == [
        {"clause": "N-1", "runs": 4, "failures": 0, "seeds": []},
        {"clause": "N-2", "runs": 4, "failures": 1, "seeds": [42]},
    ]
    assert run("replay", done.report["findings"][0]["id"]).status == 1


def test_a_targets_driver_overrides_fixtures_and_makes_tokens(run, edit, notes):
    edit("feynman.toml", 'name = "notes"', 'name = "notes"\ndriver = "hooks.py"')
    (notes / "hooks.py").write_text(
        "import pytest\n"
        "def token(user): return 'token-of-' + user\n"
        "@pytest.fixture\n"
        "def post(post): return lambda text: post(text or 'never blank')\n"
    )
    edit(SUITE, None, "@clause('N-1')\ndef test_token(stack):\n    assert stack.token('a') == 'token-of-a'\n")

    done = run("verify", *SERIAL)

    assert (done.statuses["N-1"], done.statuses["N-2"]) == ("passed", "failed"), done.output


def test_a_suite_runs_in_the_users_own_pytest(notes, postgres):
    (notes / "test_notes.py").write_text("from pack.suites.notes import *\n")
    options = ["-p", "feynman_harness.plugin", "-p", "no:schemathesis", f"--feynman-postgres={postgres.url}"]
    command = [sys.executable, "-m", "pytest", *options, "--feynman-variant=lenient"]

    done = subprocess.run(command, cwd=notes, capture_output=True, text=True)

    assert "1 failed, 2 passed, 1 deselected" in done.stdout, done.stdout + done.stderr


def test_an_unsupported_check_neither_passes_nor_blocks_the_built_in_clauses(run, notes):
    (notes / "pack/suites/queue.py").write_text(
        "from feynman_harness.api import NotSupported, clause\n"
        "from feynman_harness.oracles.violation import BUILT_IN\n"
        "@clause('N-2', *BUILT_IN)\n"
        "def test_queue(): raise NotSupported('There is no queue')\n"
    )

    done = run("verify")

    assert done.statuses["N-2"] == "not_checked"
    assert [clause["checks"] for clause in done.report["clauses"] if clause["id"] == "FAULT-EXIT"] in (
        [],
        [[]],
    )
