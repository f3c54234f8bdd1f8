"""The callback feature's settings, routes and command, on real processes."""

import json
import os
import re
import time
from uuid import uuid4

import pytest

from feynman_engine.callbacks.settings import load_callback_settings
from feynman_engine.callbacks.signature import sign
from feynman_engine.settings import SettingsError
from feynman_harness.channels.http.server import Gate
from feynman_harness.channels.http.sink import Answer
from feynman_harness.errors import StartError
from tests.engine.service import Learner, engine_lab

SUB2API = "AI_CS_PLATFORM_SUB2API_"
MINIMAL = {
    "AI_CS_PLATFORM_ADAPTERS_ENABLED": " Yes ",
    f"{SUB2API}ENABLED": "on",
    f"{SUB2API}INGRESS_SECRET": " in\n",
    f"{SUB2API}CALLBACK_BASE_URL": "http://127.0.0.1:9/hook",
    f"{SUB2API}CALLBACK_SECRET": "out",
}
ENGINE = "{python} -m feynman_engine"


@pytest.fixture
def configure(monkeypatch):
    for name in [name for name in os.environ if name.upper().startswith("AI_CS_")]:
        monkeypatch.delenv(name)

    def configure(changes):
        for name, value in (MINIMAL | changes).items():
            monkeypatch.setenv(name, value)
        return load_callback_settings()

    return configure


def test_the_defaults_are_the_protocols_and_d02s(configure):
    blanks = {f"{SUB2API}CALLBACK_BATCH_SIZE": "  ", f"{SUB2API}CALLBACK_MAX_RETRIES": "0"}
    platform = configure(blanks).platforms["sub2api"]
    assert platform.ingress_secret.get_secret_value() == "in"
    assert platform.model_dump(exclude={"ingress_secret", "callback_base_url", "callback_secret"}) == {
        "callback_timeout_ms": 3000,
        "callback_max_retries": 5,
        "callback_poll_interval_ms": 5000,
        "callback_batch_size": 20,
        "callback_retry_schedule_sec": (10, 30, 60, 300, 900),
        "callback_claim_timeout_sec": 300,
        "callback_sweep_interval_sec": 30,
    }


@pytest.mark.parametrize("switch", ["AI_CS_PLATFORM_ADAPTERS_ENABLED", f"{SUB2API}ENABLED"])
@pytest.mark.parametrize("off", ["", "0", "OFF"])
def test_the_feature_is_off_until_both_switches_are_on(configure, switch, off):
    assert configure({switch: off, f"{SUB2API}CALLBACK_TIMEOUT_MS": "unread"}) is None


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("AI_CS_PLATFORM_ADAPTERS_ENABLED", "hunter2"),
        (f"{SUB2API}ENABLED", "hunter2"),
        (f"{SUB2API}INGRESS_SECRET", " "),
        (f"{SUB2API}CALLBACK_SECRET", ""),
        (f"{SUB2API}CALLBACK_BASE_URL", ""),
        (f"{SUB2API}CALLBACK_BASE_URL", "127.0.0.1/hunter2"),
        (f"{SUB2API}CALLBACK_BASE_URL", "http://127.0.0.1:hunter2/"),
        (f"{SUB2API}CALLBACK_BASE_URL", "http://127.0.0.1/a hunter2"),
        (f"{SUB2API}CALLBACK_TIMEOUT_MS", "0"),
        (f"{SUB2API}CALLBACK_MAX_RETRIES", "-1"),
        (f"{SUB2API}CALLBACK_RETRY_SCHEDULE_SEC", "10,,hunter2"),
        (f"{SUB2API}CALLBACK_CLAIM_TIMEOUT_SEC", "nan"),
        ("AI_CS_WEBHOOK_RATE_LIMIT", "hunter2"),
        ("AI_CS_WEBHOOK_SIGNATURE_HEADER", "X: hunter2"),
        ("AI_CS_WEBHOOK_SIGNATURE_HEADER", "x-cs-timestamp"),
    ],
)
def test_a_wrong_setting_is_named_and_not_quoted(configure, name, value):
    with pytest.raises(SettingsError, match=name) as refused:
        configure({name: value})
    assert "hunter2" not in str(refused.value)


def test_the_protocols_worked_example():
    body = '{"message_id":"m-1","channel":"sub2api","open_id":"u-1","content":"我要退款"}'.encode()
    expected = "d27572572e201013d8e14356d6ddc84684b4c71768bad8f8f0d0c943aee5da36"
    assert sign("example-secret", "1778000000", body) == expected


@pytest.fixture(scope="module")
def stack(postgres):
    """Nothing polls here, so only NOTIFY can start a delivery."""
    env = {
        "AI_CS_WEBHOOK_TIMESTAMP_HEADER": "When",
        "AI_CS_WEBHOOK_SIGNATURE_HEADER": "Seal",
        "AI_CS_WEBHOOK_RATE_LIMIT": "8/hour",
        "AI_CS_MAX_BODY_BYTES": "2000000",
    }
    for platform in ("SUB2API", "NEWAPI", "BUSY"):
        own = {
            "ENABLED": "true",
            "INGRESS_SECRET": f"{platform.lower()}-ingress",
            "CALLBACK_BASE_URL": f"{{callback_url}}/{platform.lower()}",
            "CALLBACK_SECRET": f"{platform.lower()}-egress",
            "CALLBACK_MAX_RETRIES": "1",
            "CALLBACK_BATCH_SIZE": "1",
            "CALLBACK_TIMEOUT_MS": "600000",
            "CALLBACK_POLL_INTERVAL_MS": "86400000",
            "CALLBACK_SWEEP_INTERVAL_SEC": "86400",
        }
        env |= {f"AI_CS_PLATFORM_{platform}_{name}": value for name, value in own.items()}
    with engine_lab(postgres) as lab, lab.launch(env=env) as stack:
        yield stack


def post(stack, platform, content="hello", secret=None):
    body = json.dumps({"channel": "widget", "open_id": uuid4().hex, "content": content}).encode()
    now = str(int(time.time()))
    headers = {"When": now, "Seal": sign(secret or f"{platform}-ingress", now, body)}
    path = f"/api/v1/customer-service/platforms/{platform}/webhook"
    return stack.http.post(path, content=body, headers=headers)


def callbacks(stack, ack, count):
    def arrived():
        deliveries = stack.sink.deliveries(ack.json()["session_id"])
        return deliveries if len(deliveries) >= count else None

    return stack.wait(arrived, f"{count} callbacks")


def test_each_platform_has_its_own_secrets_and_url_under_the_configured_headers(stack):
    assert post(stack, "newapi", secret="sub2api-ingress").status_code == 403
    for delivery in callbacks(stack, post(stack, "newapi"), 4):
        assert delivery.path == "/callbacks/newapi"
        assert delivery.headers["Seal"] == sign("newapi-egress", delivery.headers["When"], delivery.body)


def test_the_body_limit_is_a_setting(stack):
    assert post(stack, "newapi", "x" * 1_500_000).status_code == 200
    refused = post(stack, "newapi", "x" * 2_000_000)
    assert (refused.status_code, refused.json()["error"]["code"]) == (400, "CS_REQ_4004")


def test_only_a_platforms_own_signed_requests_spend_its_rate(stack):
    assert {post(stack, "busy", secret="wrong").status_code for _ in range(9)} == {403}
    assert [post(stack, "busy").status_code for _ in range(8)] == [200] * 8
    refused = post(stack, "busy")
    assert (refused.status_code, refused.json()["error"]["code"]) == (429, "CS_SES_4002")
    assert int(refused.headers["Retry-After"]) > 0
    assert stack.db.value("select count(*) from cs_sessions where platform = 'busy'") == 8
    assert post(stack, "newapi").status_code == 200


def test_a_dead_receiver_delays_neither_an_evaluation_nor_another_platform(stack):
    with Gate() as gate:
        stack.sink.script("stall here", Answer(gate=gate))
        [held] = callbacks(stack, post(stack, "sub2api", "stall here"), 1)
        learner = Learner(stack)
        learner.wait_until(learner.submit(), "succeeded")
        callbacks(stack, post(stack, "newapi"), 4)
        stack.wait(lambda: 'depth{event_type="callback"} 4.0' in stack.http.get("/metrics").text, "the gauge")
        assert not held.answered
        assert not held.aborted


def test_dead_letters_are_listed_and_replayed_by_command(stack):
    stack.sink.script("doomed", Answer(503), Answer(503), Answer())
    acks = [post(stack, "sub2api", "doomed") for _ in range(2)]
    first, second = (callbacks(stack, ack, 4)[0].json["event_id"] for ack in acks)

    listed = [json.loads(line) for line in stack.run(f"{ENGINE} dead-letters list").splitlines()]
    assert {(letter["event_id"], letter["final_error"]) for letter in listed} == {
        (event_id, "callback returned status 503") for event_id in (first, second)
    }
    admin = Learner(stack, role="admin")
    page = admin.get("/api/admin/dead-letters", limit=1).json()
    rest = admin.get("/api/admin/dead-letters", cursor=page["nextCursor"]).json()
    assert {letter["eventId"] for letter in page["items"] + rest["items"]} == {first, second}

    unknown = uuid4()
    with pytest.raises(StartError, match=re.escape(f"Not a dead letter: {unknown}")):
        stack.run(f"{ENGINE} dead-letters replay {unknown} {first}")
    assert stack.run(f"{ENGINE} dead-letters replay --platform sub2api") == f"Queued again: {second}\n"
    assert [callbacks(stack, ack, 5)[4].json["event_id"] for ack in acks] == [first, second]
