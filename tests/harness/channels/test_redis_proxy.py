import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from feynman_harness.channels.step import Action
from feynman_harness.waiting import wait_for

pytestmark = pytest.mark.redis


@pytest.fixture(params=[2, 3], ids=["RESP2", "RESP3"])
def client(request, proxy):
    with redis.Redis.from_url(proxy.url, protocol=request.param, retry=Retry(NoBackoff(), 0)) as connected:
        yield connected


def test_only_what_changes_something_has_written(client, gate):
    client.ping()
    client.set("user:1", "a")
    client.get("user:1")
    client.set("user:1", "b", nx=True)
    client.xgroup_create("events", "readers", mkstream=True)
    client.xreadgroup("readers", "me", {"events": ">"})

    assert [(step.sql, step.wrote) for step in gate.steps][:4] == [
        ("SET user:?", True),
        ("GET user:?", False),
        ("SET user:?", False),
        ("XGROUP CREATE events", True),
    ]
    assert gate.steps[4].sql == "XREADGROUP events"


def test_a_script_has_one_name_and_writes_only_if_it_does(client, gate):
    text = "return redis.call('SADD', KEYS[1], ARGV[1])"
    script = client.register_script(text)

    assert [script(["seen:1"], ["a"]), script(["seen:1"], ["a"]), client.eval(text, 1, "seen:2", "a")] == [
        1,
        0,
        1,
    ]

    assert [(step.wrote, step.error) for step in gate.steps] == [
        (False, "NOSCRIPT"),
        (True, ""),
        (False, ""),
        (True, ""),
    ]
    assert {step.sql for step in gate.steps} == {f"EVALSHA {script.sha[:8]} seen:?"}


def test_a_transaction_is_one_step_and_fails_whole(client, gate, direct):
    def enqueue(n):
        return client.pipeline().set(f"job:{n}", "x").rpush("mail", n).execute()

    gate.on(lambda _: True, Action.FAIL, moment="before")
    with pytest.raises(redis.ResponseError, match="injected"):
        enqueue(1)

    assert enqueue(2) == [True, 1]
    assert gate.writes == ["MULTI SET job:?; RPUSH mail"]
    assert sorted(direct.keys()) == [b"job:2", b"mail"]


def test_a_transaction_that_a_watch_aborts_has_not_written(client, gate, direct):
    with client.pipeline() as pipeline:
        pipeline.watch("stock")
        direct.set("stock", 0)
        pipeline.multi()
        with pytest.raises(redis.WatchError):
            pipeline.decr("stock").execute()

    assert [step.wrote for step in gate.steps] == [False]


def test_a_pipeline_keeps_its_order_around_an_error(client, gate):
    gate.on(lambda _: True, Action.FAIL, moment="before", nth=2)

    first, second, third = client.pipeline(False).incr("n").incr("n").incr("n").execute(raise_on_error=False)

    assert (first, type(second), third) == (1, redis.ResponseError, 2)


def test_values_pass_unchanged(client):
    value = bytes(range(256)) * 4000 + b"\r\n+OK\r\n"
    client.hset("h", mapping={"big": value, "empty": ""})

    assert client.hgetall("h") == {b"big": value, b"empty": b""}
    assert (client.get("none"), client.zadd("z", {"a": 1.5}), client.zscore("z", "a")) == (None, 1, 1.5)


def test_a_blocking_read_is_neither_work_nor_a_step(client, proxy, gate, direct):
    with ThreadPoolExecutor() as pool:
        popped = pool.submit(client.blpop, "mail", 60)
        wait_for(lambda: direct.info()["blocked_clients"] and not proxy.is_busy, "the blocked client")
        client.rpush("mail", "a")

    assert list(popped.result()) == [b"mail", b"a"]
    assert [step.sql for step in gate.steps] == ["RPUSH mail"]


def test_a_blocked_client_that_leaves_takes_nothing(proxy, direct):
    url = urlsplit(proxy.url)
    with socket.create_connection((url.hostname, url.port)) as inline:
        inline.sendall(f"AUTH {url.password}\r\nBLPOP mail 0\r\n".encode())
        wait_for(lambda: direct.info()["blocked_clients"], "the blocked client")

    wait_for(lambda: not direct.info()["blocked_clients"], "its end")


def test_commands_sent_just_before_a_hang_up_still_run(proxy, direct):
    url = urlsplit(proxy.url)
    with socket.create_connection((url.hostname, url.port)) as inline:
        inline.sendall(f"AUTH {url.password}\r\nINCR n\r\nINCR n\r\n".encode())

    wait_for(lambda: direct.get("n") == b"2", "both commands")


def test_published_messages_pass_and_the_connection_is_usable_afterwards(client, proxy, gate):
    def heard():
        return wait_for(lambda: listener.get_message(timeout=1), "a message")

    with client.pubsub() as listener:
        listener.subscribe("a", "b")
        assert [heard()["channel"], heard()["channel"]] == [b"a", b"b"]
        client.publish("b", "news")
        assert heard()["data"] == b"news"
        listener.unsubscribe()
        assert [heard()["type"], heard()["type"]] == ["unsubscribe"] * 2
        wait_for(lambda: not proxy.is_busy, "rest")
        assert gate.steps == []

        client.rpush("words", "message")
        listener.connection.send_command("LRANGE", "words", 0, -1)
        assert listener.connection.read_response() == [b"message"]
