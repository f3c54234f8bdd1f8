"""Schemathesis against the engine's own OpenAPI document."""

import subprocess
import sys

import pytest

from feynman_harness.channels.http.model import Reply
from tests.engine.service import Learner, engine_lab

pytestmark = pytest.mark.slow

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "negative_data_rejection",
    "ignored_auth",
]


def test_no_request_gets_a_500_or_an_answer_outside_the_document(postgres, tmp_path):
    with engine_lab(postgres) as lab, lab.launch() as service:
        learner = Learner(service, role="admin")
        learner.wait_until(learner.submit(), "succeeded")  # so that the lists have rows to get wrong
        target = learner.submit(Reply(status=401))  # fails each time, so it can be retried and cancelled
        (tmp_path / "schemathesis.toml").write_text(
            f'[[operations]]\ninclude-path-regex = "(cancel|retry)$"\nparameters = {{ job_id = "{target}" }}\n'
        )
        command = [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json"),
            *("--header", f"Authorization: {learner.headers['Authorization']}"),
            *("--checks", ",".join(CHECKS)),
            *("--max-examples", "50", "--generation-deterministic", "--no-color"),
        ]

        fuzzer = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)

        print(fuzzer.stdout, fuzzer.stderr)
        assert fuzzer.returncode == 0
        assert '"level":"error"' not in service.logs()
        assert service.db.value("select count(*) from ai_job") > 2  # it got past the door
        assert "job_retried" in service.logs()
