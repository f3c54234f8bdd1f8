import compileall
import os
import shutil

import pytest

from tests.mutants.catalogue import ENGINE

MOST_WORKERS = 8


def pytest_addoption(parser):
    parser.addoption("--replays", type=int, default=0, help="replay each sweep or race finding so many times")


def pytest_xdist_auto_num_workers():
    """A check waits on its service for about half of its time."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(2 * cores, MOST_WORKERS)


@pytest.fixture(scope="session")
def unchanged(tmp_path_factory):
    """A target folder with a compiled copy of the engine."""
    folder = tmp_path_factory.mktemp("unchanged")
    shutil.copytree(ENGINE, folder / ENGINE.name)
    assert compileall.compile_dir(folder, quiet=1)
    return folder


@pytest.fixture(scope="session")
def mutated(tmp_path_factory):
    """One target folder for all of a process's mutants, so that they share a migrated template."""
    return tmp_path_factory.mktemp("mutated")


@pytest.fixture(scope="session")
def traces(tmp_path_factory, worker_id):
    """A folder that all the processes of this run share."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "traces"
    folder.mkdir(exist_ok=True)
    return folder
