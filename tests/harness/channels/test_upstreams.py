"""Upstreams that a target file scripts, as a service meets them."""

import httpx
import pytest

from feynman_harness.api import Inconclusive, Lab
from feynman_harness.channels.step import Action
from feynman_harness.errors import UsageError
from feynman_harness.target.file import load_target

TARGET = """
name = "shop"

[service]
start = ["false"]
ready = "GET /"
env = { PAYMENTS = "{payments_url}" }

[[upstreams.payments.replies]]
method = "post"
path = "/charges"
status = 201
json = { id = "ch_{id}", paid = true }
headers = { Location = "/charges/ch_{id}" }

[[upstreams.payments.replies]]
method = "GET"
path = "/charges/*"
body = "paid"

[[upstreams.model.replies]]
method = "GET"
path = "/v1/models"
json = { data = [] }
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "feynman.toml").write_text(text)
        return load_target(str(tmp_path / "feynman.toml"))

    return load


@pytest.fixture
def shop(load, postgres):
    return Lab(load(TARGET), postgres)


@pytest.fixture(scope="module")
def http():
    with httpx.Client(trust_env=False) as client:
        yield client


def test_replies_go_by_method_and_path_and_every_call_is_recorded(shop, http, gate):
    with shop.launch(roles=[]) as stack:
        for channel in stack.channels:
            channel.install(gate)
        url = stack.values["payments_url"]
        gate.on(lambda _: True, Action.THROTTLE, moment="before")
        refused, charge = http.post(f"{url}/charges"), http.post(f"{url}/charges")
        state = http.get(f"{url}/charges/brave-otter?expand=all")
        models = http.get(f"{stack.model.url}/v1/models")

    assert (refused.status_code, charge.status_code, state.text, models.json()) == (
        429,
        201,
        "paid",
        {"data": []},
    )
    assert charge.headers["location"] == f"/charges/{charge.json()['id']}"
    assert gate.writes == ["POST payments /charges", "GET payments /charges/?", "GET model /v1/models"]
    assert [call.accepted for call in stack.outbound] == [False, True, True, True]


@pytest.mark.parametrize(
    "keyed",
    [
        lambda key: {"headers": {"Idempotency-Key": key}},
        lambda key: {"json": {"idempotencyKey": key}},
        lambda key: {"data": {"idempotency_key": key}},
    ],
    ids=["header", "json", "form"],
)
def test_only_a_repeat_with_the_same_key_gets_the_same_reply(shop, http, keyed):
    with shop.launch(roles=[]) as stack:
        url = stack.values["payments_url"] + "/charges"
        first, repeat, *others = [http.post(url, **keyed(key)).text for key in ("a", "a", "b", "", "")]

    assert first == repeat
    assert len({first, *others}) == 4


@pytest.mark.parametrize("check_holds", [True, False])
@pytest.mark.parametrize(
    ("upstream", "path", "named"),
    [
        ("payments", "/charges/7/refund", r"'payments' has no reply for POST /charges/\?/refund"),
        ("model", "/v1/rerank", "'model' has no reply for POST /v1/rerank"),
        ("model", "/v1/messages", r"\[\[model_replies\]\]"),
    ],
)
def test_an_unscripted_call_makes_any_check_inconclusive(shop, http, upstream, path, named, check_holds):
    def check():
        with shop.launch(roles=[]) as stack:
            http.post(stack.values[f"{upstream}_url"] + path, json={"messages": []})
            assert check_holds

    with pytest.raises(Inconclusive, match=named):
        check()


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("{payments_url}", "{payment_url}", "Did you mean 'payments_url'"),
        ("upstreams.model", "upstreams.redis", "uses this name itself"),
        ("upstreams.model", "upstreams.my-api", "letters, digits"),
        ('"/charges/*"', '"/charges?id=1"', "must have no query"),
        ('body = "paid"', 'body = "paid"\njson = 1', "not both"),
        ('name = "shop"', 'name = "shop"\nmodel_replies = [{ when = "a" }]', "content, tool_calls or both"),
    ],
)
def test_a_mistake_is_named(load, right, wrong, message):
    with pytest.raises(UsageError, match=message):
        load(TARGET.replace(right, wrong))


@pytest.mark.redis
@pytest.mark.parametrize("wire", [False, True])
def test_redis_is_a_store_and_with_a_wire_a_channel(load, postgres, gate, wire):
    target = load(TARGET.replace("{payments_url}", "{redis_port}"))
    with Lab(target, postgres).launch(roles=[], wire=wire) as stack:
        for channel in stack.channels:
            channel.install(gate)
        stack.run("redis-cli -h {redis_host} -p {redis_port} -a {redis_password} rpush mail a")

        assert [change.table for change in stack.stores[0].drain()] == ["redis.mail"]
        assert gate.writes == ["RPUSH mail"] * wire
