"""The project as users get it: in an empty virtual environment that is not activated, run from elsewhere."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from tests.support.command import ROOT
from tests.support.install import awkward_folder, build_wheel, install, run

pytestmark = pytest.mark.slow
PACKAGES = ("src", "contracts", "harness")


@pytest.fixture
def elsewhere(tmp_path):
    return awkward_folder(tmp_path)


def test_the_wheel_is_whole_and_verifies_the_reference_and_a_users_service(tmp_path, elsewhere):
    wheel = build_wheel(tmp_path)
    tracked = run("git", "ls-files", *PACKAGES, cwd=ROOT).splitlines()
    assert {file.partition("/")[2] for file in tracked} <= set(zipfile.ZipFile(wheel).namelist())
    feynman = install(wheel, elsewhere / "a venv")

    run(feynman, "verify", "--target", "reference", cwd=elsewhere)

    report = json.loads((elsewhere / "feynman-report/report.json").read_text())
    assert report["verdict"] == "PASS"
    assert {clause["status"] for clause in report["clauses"]} == {"passed"}
    notes = shutil.copytree(Path(ROOT, "tests/harness/core/notes"), elsewhere / "notes")
    assert "All is wired" in run(feynman, "doctor", cwd=notes)
    assert "PASS" in run(feynman, "verify", cwd=notes)


def test_a_git_url_installs_a_working_command(tmp_path, elsewhere):
    feynman = install(f"git+{ROOT.as_uri()}", tmp_path / "venv")

    assert "All is wired" in run(feynman, "doctor", "--target", "reference", cwd=elsewhere)
