"""The examples are judged as a user would judge them: copied elsewhere, by the command from the built wheel."""

import fcntl
import shutil
from functools import partial

import pytest

from tests.support import command
from tests.support.install import awkward_folder, build_wheel, install


@pytest.fixture(scope="session")
def installed(tmp_path_factory, worker_id):
    """The command. Workers share one installation, since making it is the dear part."""
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent
    venv = shared / "a venv 环境"
    with (shared / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (venv / "bin/feynman").exists():
            install(build_wheel(shared), venv)
    return venv / "bin/feynman"


@pytest.fixture
def feynman(installed):
    return partial(command.feynman, command=[installed])


@pytest.fixture
def examples(tmp_path):
    folder = awkward_folder(tmp_path)
    leftovers = shutil.ignore_patterns(".venv", "node_modules", "feynman-report", "support-desk")
    shutil.copytree(command.ROOT / "examples", folder / "examples", ignore=leftovers)
    for example in folder.glob("examples/*/feynman.toml"):
        shutil.copy(folder / "conftest.py", example.parent)
    return folder / "examples"
