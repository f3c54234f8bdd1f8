"""The project as users get it: in an empty virtual environment that is not activated, run from elsewhere."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.command import ROOT

pytestmark = pytest.mark.slow
PACKAGES = ("src", "contracts", "harness")


def run(*command, cwd=None):
    path = [folder for folder in os.environ["PATH"].split(os.pathsep) if not folder.startswith(sys.prefix)]
    env = {**os.environ, "PATH": os.pathsep.join(path)}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=1800)
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-8000:]
    return done.stdout


def install(requirement, venv):
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python"]
    run(*pip, "install", "--quiet", "--constraint", ROOT / "constraints.txt", requirement)
    return venv / "bin/feynman"


@pytest.fixture
def elsewhere(tmp_path):
    folder = tmp_path / "our 服务"
    folder.mkdir()
    (folder / "conftest.py").write_text("raise SystemExit('this conftest breaks pytest')")
    return folder


def test_the_wheel_is_whole_and_verifies_the_reference_and_a_users_service(tmp_path, elsewhere):
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    [wheel] = tmp_path.glob("*.whl")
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
