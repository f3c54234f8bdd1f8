import time

import pytest

from feynman_harness.api import sign
from tests.support.install import run

pytestmark = [pytest.mark.slow, pytest.mark.go]
FAULTS = {
    "CB-CLAIM-ONCE": "sent more than once",
    "CB-ORDER-FLOW": "as event",
    "CB-ORDER-RETRIES": "Expected all tries of message.received first",
    "CB-CLAIM-STATUS": "Expected the status 'claiming'",
    "CB-DEDUP-HEALS": "Lost events: ['handoff.triggered', 'ticket.created']",
}
DEPENDANTS = {
    "CB-CLAIM-LIMIT": "CB-CLAIM-STATUS",
    "CB-CLAIM-SKIP-LOCKED": "CB-CLAIM-STATUS",
    "CB-CLAIM-FENCE": "CB-CLAIM-STATUS",
    "CB-CLAIM-POISON": "CB-CLAIM-STATUS",
    "CB-CLAIM-RECLAIMED": "CB-CLAIM-STATUS",
    "CB-DEAD-RELEASES": "CB-ORDER-RETRIES",
}


@pytest.fixture
def folder(examples):
    build = ["env", "GO111MODULE=off", "GOPATH=/usr/share/gocode", "go", "build", "-o", "support-desk", "."]
    run(*build, cwd=examples / "go")
    return examples / "go"


def test_the_original_fails_for_duplicates_order_and_a_lost_event(folder, feynman):
    done = feynman("verify", *(f"--clause={clause}" for clause in FAULTS | DEPENDANTS), cwd=folder)

    expected = dict.fromkeys(FAULTS, "failed") | dict.fromkeys(DEPENDANTS, "not_checked")
    assert (done.status, done.statuses) == (1, expected), done.output
    for clause in done.report["clauses"]:
        assert DEPENDANTS.get(clause["id"], "") in clause["reason"]
    for clause, symptom in FAULTS.items():
        assert any(symptom in each["summary"] for each in done.report["findings"] if each["clause"] == clause)


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("{webhook_secret}", "another-secret", "CB-WEBHOOK-ACK"),
        ('POLL_INTERVAL = "20ms"', 'POLL_INTERVAL = "1h"', "CB-EVENT-PAYLOADS"),
    ],
    ids=["refuses-everything", "sends-nothing"],
)
def test_one_cause_is_one_failure(folder, feynman, right, wrong, cause):
    text = (folder / "feynman.toml").read_text().replace(right, wrong)
    (folder / "feynman.toml").write_text(f"patience_seconds = 4\n{text}")
    others = ["CB-DEDUP-ONCE", "CB-ORDER-FLOW", "CB-RETRY-SCHEDULE", "CB-DEAD-LETTER"]

    done = feynman(
        "verify", "--workers=1", *(f"--clause={clause}" for clause in [cause, *others]), cwd=folder
    )

    assert done.statuses == {cause: "failed"} | dict.fromkeys(others, "not_checked"), done.output


def test_the_fixed_variant_passes(folder, feynman):
    done = feynman("verify", "--variant", "fixed", cwd=folder)

    assert (done.status, done.report["verdict"]) == (0, "CONDITIONAL_PASS"), done.output
    assert {done.statuses[clause] for clause in FAULTS} == {"passed"}
    assert {clause for clause, status in done.statuses.items() if status == "waived"} == {
        "CB-WEBHOOK-ROUTES",
        "CB-HEALTH",
    }


def test_with_no_pack_and_no_rule_the_original_fails_when_it_is_raced(folder, feynman):
    body = '{"message_id": "m1", "channel": "sub2api", "open_id": "u1", "content": "hello"}'
    timestamp = str(int(time.time()) + 280)  # the service allows 300 s either way
    service = (folder / "feynman.toml").read_text().partition("[packs.callbacks]")[0]
    operation = f"""
[[operations]]
name = "webhook"
until = "select from cs_platform_event_outbox having bool_and(status = 'delivered')"
request.method = "POST"
request.path = "/api/v1/customer-service/platforms/sub2api/webhook"
request.body = '{body}'
request.headers = {{ X-CS-Timestamp = "{timestamp}", X-CS-Signature = "{sign("known", timestamp, body.encode())}" }}
"""
    service = service.replace('contracts = ["callbacks"]', "").replace("{webhook_secret}", "known")
    (folder / "feynman.toml").write_text(f"patience_seconds = 15\n{service}{operation}")

    done = feynman("race", cwd=folder)

    causes = {(finding["operation"], finding["harm"]) for finding in done.report["findings"]}
    assert {("workers of webhook", "doubled"), ("webhook against webhook", "not serial")} <= causes, (
        done.output
    )
