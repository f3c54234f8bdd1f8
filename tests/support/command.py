"""Running the real `feynman` command from a test."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
FEYNMAN = [sys.executable, "-m", "feynman_harness"]


@dataclass
class Run:
    status: int
    output: str
    out: Path

    @property
    def report(self):
        return json.loads((self.out / "report.json").read_text())

    @property
    def statuses(self):
        return {clause["id"]: clause["status"] for clause in self.report["clauses"]}


def feynman(*arguments, cwd, env=None, out="feynman-report", timeout=900, command=FEYNMAN):
    """`out` says where to read the report; it is not passed to the command."""
    done = subprocess.run(
        [*command, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=timeout,
    )
    return Run(done.returncode, done.stdout, Path(cwd, out))
