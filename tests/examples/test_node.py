import pytest

from tests.support.install import run

pytestmark = [pytest.mark.slow, pytest.mark.node]
CLAIMED = {
    "HTTP": [1, 2, 3, 4, 5, 6, 8],
    "IDEM": [1, 2, 3, 4, 5],
    "JOB": [1],
    "STATE": [1],
    "SNAP": [1, 2, 3, 5, 6],
    "OUT": [1, 2, 3, 5, 7],
    "MODEL": [1, 2, 3, 4],
    "EFFECT": [1, 2],
    "FOCUS": [1, 2],
    "ART": [1, 2, 3],
    "SECRET": [1],
    "RECOVER": [1, 3],
    "CRASH": [1, 2, 3],
    "RACE": [1, 2],
}


@pytest.fixture
def folder(examples):
    run("npm", "install", "--silent", "--no-audit", "--no-fund", cwd=examples / "node")
    return examples / "node"


def test_it_passes_the_clauses_that_it_claims_from_a_short_target_file(folder, feynman):
    assert len((folder / "feynman.toml").read_text().splitlines()) <= 40

    doctor, done = feynman("doctor", cwd=folder), feynman("verify", cwd=folder)

    assert doctor.status == 0, doctor.output
    assert (done.status, done.report["verdict"]) == (0, "CONDITIONAL_PASS"), done.output
    claimed = [f"EV-{family}-{number}" for family, numbers in CLAIMED.items() for number in numbers]
    assert {done.statuses[clause] for clause in [*claimed, "FAULT-EXIT", "FAULT-STUCK"]} == {"passed"}
    assert done.report["findings"] == [], "A waiver hides a failure"
    assert {waiver["state"] for waiver in done.report["waivers"]} == {"applied"}


def test_a_missing_fence_is_found_in_a_worker_that_has_no_graceful_shutdown(folder, feynman):
    worker = folder / "worker.js"
    worker.write_text(worker.read_text().replace('"attemptCount" = $2 and', "$2::int > 0 and"))

    done = feynman("verify", "--clause", "EV-RECOVER-3", cwd=folder)

    assert done.statuses == {"EV-RECOVER-3": "failed"}, done.output
    assert "After the stalled worker woke" in done.output


def test_with_no_pack_and_no_rule_a_submission_with_no_transaction_is_found(folder, feynman):
    api, target = folder / "api.js", folder / "no-pack.toml"
    api.write_text(api.read_text().replace("return transaction(", "return ((work) => work(pool))("))
    target.write_text(f"patience_seconds = 8\n{target.read_text()}")

    done = feynman("sweep", "--target", target, cwd=folder)

    assert (done.status, done.statuses["FAULT-STUCK"]) == (1, "failed"), done.output
    assert "The background work never finished" in done.output
