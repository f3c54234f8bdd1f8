import json
from pathlib import Path

import pytest

from feynman_harness.checks.migration.migrator import Migrator
from feynman_harness.checks.migration.plan import MigrationPlan
from feynman_harness.checks.migration.rehearsal import Rehearsal
from feynman_harness.report.evidence import Evidence
from feynman_harness.target.file import load_target
from feynman_harness.target.lab import Lab

HERE = Path(__file__).parent
# The least that can be ready. A real server would take longer to start than a migration takes to run.
ANSWERS_READY = """
import socket, sys
with socket.create_server(("127.0.0.1", int(sys.argv[1]))) as server:
    while True:
        with server.accept()[0] as client:
            if client.recv(4096):
                client.sendall(b"HTTP/1.0 204 OK\\r\\n\\r\\n")
"""


@pytest.fixture
def rehearse(tmp_path, postgres):
    """Judges a command on schema.sql's rows, and returns what the report would be told."""

    def judge(command, clauses, *, seed=None, server=postgres):
        (tmp_path / "ready.py").write_text(ANSWERS_READY)
        (tmp_path / "feynman.toml").write_text(
            "name = 'corpus'\nvariants = { old = {}, new = {} }\n[service]\nready = 'GET /'\n"
            f"start = {json.dumps(['{python} -S ready.py {port}'])}"
        )
        seed = seed or (HERE / "schema.sql").read_text()
        start = server.template(seed, lambda db: db.execute(seed))
        migrator = Migrator(Lab(load_target(str(tmp_path)), server), MigrationPlan("old", "new", (command,)))
        evidence = Evidence("corpus", clauses)
        Rehearsal(migrator, start, evidence, clauses).judge()
        return evidence.result

    return judge
