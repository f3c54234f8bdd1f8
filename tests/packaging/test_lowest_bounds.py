"""The oldest version that pyproject.toml allows of each dependency works."""

import shutil
import sys

import pytest

from tests.support.command import ROOT
from tests.support.install import run

pytestmark = pytest.mark.slow
IMPORT_EVERYTHING = """
import importlib, pkgutil
for name in ("feynman_engine", "feynman_harness", "feynman_contracts"):
    for module in pkgutil.walk_packages(importlib.import_module(name).__path__, f"{name}."):
        if not module.name.endswith(("__main__", "migrations.env")):
            importlib.import_module(module.name)
"""


def test_the_engine_and_the_harness_run_on_their_lowest_bounds(tmp_path):
    uv, programs = [sys.executable, "-m", "uv", "--quiet"], tmp_path / "venv/bin"
    run(*uv, "venv", "--python", sys.executable, programs.parent)
    install = [*uv, "pip", "install", "--python", programs / "python", "--resolution", "lowest-direct"]
    run(*install, "--requirements", ROOT / "pyproject.toml", ROOT)
    notes = shutil.copytree(ROOT / "tests/harness/core/notes", tmp_path / "notes")

    run(programs / "python", "-c", IMPORT_EVERYTHING)
    assert "--target" in run(programs / "feynman", "verify", "--help")
    assert "All is wired" in run(programs / "feynman", "doctor", "--target", "reference", cwd=tmp_path)
    assert "PASS" in run(programs / "feynman", "verify", "--workers", "2", cwd=notes)
