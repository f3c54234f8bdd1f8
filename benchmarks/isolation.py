"""The same small test, run many times by pytest, each time in a fresh copy of the engine's database."""

import re
import sys
from dataclasses import replace
from functools import partial

from benchmarks.rig import Figures, Rig, peers_python, require
from feynman_harness.postgres.cluster import private_cluster

TESTS = 60


def measure(rig: Rig) -> Figures:
    with private_cluster() as server:  # fsync is off, as it is in the cluster that either tool starts
        return _measure_on(replace(rig, server=server))


def _measure_on(rig: Rig) -> Figures:
    tests = rig.size(TESTS)

    def side(python: str, *plugins: str) -> Figures:
        command = [python, "-m", "pytest", "-qs", "-c", "/dev/null", "benchmarks/isolated_test.py"]
        command += [f"-p{plugin}" for plugin in (*plugins, "no:cacheprovider")]
        settings = {"TEMPLATE": rig.migrated(), "TESTS": tests, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}
        output = rig.run(command, rig.server.admin, ENGINE_PYTHON=sys.executable, **settings)
        require("Tests passed", int(re.search(r"(\d+) passed", output)[1]), tests)
        return {"per_second": tests / float(re.search(r"seconds=(\S+)", output)[1])}

    peer = partial(
        side, peers_python(), "pytest_postgresql.plugin", "benchmarks.peers.with_pytest_postgresql"
    )
    return rig.alternate(
        {"ours": partial(side, sys.executable, "benchmarks.isolated_fixtures"), "pytest_postgresql": peer}
    )
