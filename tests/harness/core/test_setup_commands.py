"""`feynman init`, `doctor` and `explain`."""

import pytest

from feynman_harness.target.file import load_target
from tests.support.command import feynman

REPLY = '[[model_replies]]\ncontent = "fine"\n'


def test_init_writes_a_valid_file_and_never_overwrites(tmp_path):
    assert feynman("init", cwd=tmp_path).status == 0
    assert load_target(str(tmp_path)).traffic
    (tmp_path / "feynman.toml").write_text("mine")

    assert feynman("init", cwd=tmp_path).status == 2
    assert (tmp_path / "feynman.toml").read_text() == "mine"


def test_doctor_sees_database_and_model_traffic(run, edit):
    edit("feynman.toml", None, REPLY)

    done = run("doctor", "--variant", "ask")

    assert done.status == 0, done.output
    assert "ok      database traffic" in done.output
    assert "ok      model calls" in done.output


@pytest.mark.parametrize(
    ("file", "old", "new", "advice"),
    [
        ("feynman.toml", "{python} service.py", "no-such-program", "The command was not found"),
        ("feynman.toml", None, '[relations]\nnote = "select id from notes"', "has no column 'text'"),
        (
            "feynman.toml",
            None,
            '[[rules]]\nid = "R"\nsays = "s"\nnever = "select from nots"',
            '"nots" does not exist',
        ),
        ("pack/pack.yaml", None, "calls: [callbacks]", 'to "{callback_url}" under `env`'),
    ],
)
def test_doctor_says_what_to_change(run, edit, file, old, new, advice):
    edit(file, old, new)

    done = run("doctor")

    assert done.status == 2
    assert advice in done.output


def test_doctor_only_notes_an_optional_column(run, edit):
    edit("feynman.toml", None, REPLY)
    edit("pack/pack.yaml", "columns: [id, text]", "columns: [id, text, author], optional: [author]")

    done = run("doctor")

    assert done.status == 0, done.output
    assert "are not checked: note.author" in done.output


def test_doctor_notices_a_service_on_a_database_of_its_own(run, edit, notes, database):
    database.execute((notes / "schema.sql").read_text())
    edit("feynman.toml", "{database_url}", database.url)

    done = run("doctor")

    assert done.status == 2
    assert "FAILED  database traffic passes through the harness" in done.output


def test_explain(run):
    found, missing = run("explain", "n-2"), run("explain", "N-22")

    assert all(
        part in found.output for part in ("A blank note is refused.", "Notes §2", "safety", "Refuse it.")
    )
    assert missing.status == 2
    assert "Did you mean 'N-2'?" in missing.output


def test_output_survives_an_ascii_locale(run):
    done = run("explain", "N-2", PYTHONIOENCODING="ascii")

    assert (done.status, "Notes \\xa72" in done.output) == (0, True)
