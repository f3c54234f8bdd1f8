import pytest

from tests.support.install import run

pytestmark = [pytest.mark.slow, pytest.mark.go]
FAULTS = {
    "CB-CLAIM-ONCE": "sent more than once",
    "CB-ORDER-RETRIES": "Events arrived as",
    "CB-DEDUP-HEALS": "Lost events: ['handoff.triggered', 'ticket.created']",
}


@pytest.fixture
def folder(examples):
    build = ["env", "GO111MODULE=off", "GOPATH=/usr/share/gocode", "go", "build", "-o", "support-desk", "."]
    run(*build, cwd=examples / "go")
    return examples / "go"


def test_the_original_fails_for_duplicates_order_and_a_lost_event(folder, feynman):
    done = feynman("verify", *(f"--clause={clause}" for clause in FAULTS), cwd=folder)

    assert (done.status, done.statuses) == (1, dict.fromkeys(FAULTS, "failed")), done.output
    for clause, symptom in FAULTS.items():
        assert any(symptom in each["summary"] for each in done.report["findings"] if each["clause"] == clause)


def test_the_fixed_variant_passes(folder, feynman):
    done = feynman("verify", "--variant", "fixed", cwd=folder)

    assert (done.status, done.report["verdict"]) == (0, "CONDITIONAL_PASS"), done.output
    assert {done.statuses[clause] for clause in FAULTS} == {"passed"}
    assert {clause for clause, status in done.statuses.items() if status == "waived"} == {
        "CB-WEBHOOK-ROUTES",
        "CB-HEALTH",
    }
