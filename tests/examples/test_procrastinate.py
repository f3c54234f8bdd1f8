import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.install import run

pytestmark = pytest.mark.slow


def lost_claim(done):
    """What came of applying the claim's COMMIT and losing its acknowledgement."""
    [sweep] = done.report["sweeps"]
    claim = [step for step in sweep["steps"] if "procrastinate_fetch_job" in step["sql"]]
    [cell] = [cell for step in claim for cell in step["cells"] if cell["fault"] == "lost-ack"]
    return cell


def test_an_unacknowledged_claim_strands_a_job_until_stalled_jobs_are_retried(examples, feynman):
    folder = examples / "procrastinate"
    run(sys.executable, "-m", "venv", "--without-pip", ".venv", cwd=folder)
    pip = [sys.executable, "-m", "pip", "--python", ".venv/bin/python"]
    run(*pip, "install", "--quiet", "-r", "requirements.txt", cwd=folder)

    with ThreadPoolExecutor() as pool:  # both mostly wait
        later = pool.submit(feynman, "sweep", "--variant", "retry-stalled", "--out", "b", cwd=folder, out="b")
        plain, retrying = feynman("sweep", cwd=folder), later.result()

    assert (plain.status, plain.statuses["BILL-1"], plain.statuses["BILL-2"]) == (1, "passed", "failed"), (
        plain.output
    )
    assert plain.statuses["FAULT-STUCK"] == "failed", "With no rule it would have been missed"
    [stranded] = [finding for finding in plain.report["findings"] if finding["clause"] == "BILL-2"]
    assert "a lost acknowledgement of COMMIT" in stranded["summary"]
    assert '"status": "doing"' in stranded["detail"]
    assert retrying.status == 0, retrying.output
    assert {clause for clause, status in retrying.statuses.items() if status != "passed"} == {"FAULT-EXIT"}
    assert "BILL-2" in lost_claim(plain)["detail"]
    assert re.findall(r"(?:FAULT|BILL)-\w+", lost_claim(retrying)["detail"]) == ["FAULT-EXIT"]
