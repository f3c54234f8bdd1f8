import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
import redis

from feynman_harness.postgres.changes import net_effect
from feynman_harness.waiting import wait_for

pytestmark = pytest.mark.redis


def fill(direct):
    direct.set("user:1", '{"name": "Zoë"}')
    direct.set("blob", b"\xff\x00")
    direct.hset("hash", mapping={"b": 2, "a": 1})
    direct.rpush("list", "y", "x")
    direct.sadd("set", "y", "x")
    direct.zadd("zset", {"x": 2, "y": 1.5, "z": "inf"})
    direct.xadd("stream", {"event": "added"})


def test_every_kind_of_key_is_a_row(store, direct):
    fill(direct)

    assert {change.table: json.loads(change.after)["value"] for change in store.drain()} == {
        "redis.user:?": {"name": "Zoë"},
        "redis.blob": "\\xff00",
        "redis.hash": {"a": "1", "b": "2"},
        "redis.list": ["y", "x"],
        "redis.set": ["x", "y"],
        "redis.zset": [{"member": m, "score": score} for m, score in [("y", 1.5), ("x", 2), ("z", "inf")]],
        "redis.stream": [{"event": "added"}],
    }
    assert store.drain() == []


def test_updates_deletes_flushes_and_other_databases_are_seen(store, direct, redis_url):
    def operations():
        return [(change.table, change.operation) for change in store.drain()]

    direct.mset({"a": 1, "b": 1})
    store.drain()
    direct.pipeline().incr("a").delete("b").execute()
    assert operations() == [("redis.a", "update"), ("redis.b", "delete")]
    with redis.Redis.from_url(redis_url[:-1] + "3") as third:
        third.set("a", 2)
    assert [json.loads(change.after)["database"] for change in store.drain()] == [3]
    direct.flushall()
    assert operations() == [("redis.a", "delete")] * 2


def test_a_time_to_live_is_an_instant_and_losing_it_is_a_change(store, direct):
    direct.set("session", "a", ex=3600)
    expiry = datetime.fromisoformat(json.loads(store.drain()[0].after)["expires_at"])
    assert (expiry - datetime.now(UTC)).total_seconds() == pytest.approx(3600, abs=60)

    direct.set("session", "a")

    assert [json.loads(change.after)["expires_at"] for change in store.drain()] == [None]


def test_a_lock_that_expires_and_is_taken_again_leaves_nothing(store, direct):
    changes = wait_for(lambda: direct.set("lock", "first", px=50) and store.drain(), "the lock")
    wait_for(lambda: not direct.exists("lock"), "the expiry")
    direct.set("other", 1)
    assert [change.table for change in store.drain()] == ["redis.other"]

    direct.set("lock", "second", ex=60)
    changes += store.drain()
    direct.delete("lock")

    assert net_effect(changes + store.drain()) == []


def test_undo_puts_back_all_but_what_is_kept(store, direct):
    fill(direct)
    direct.set("session", "a", ex=3600)
    store.drain()
    before, mark = {key: direct.dump(key) for key in direct.scan_iter()}, store.position()
    for _ in range(2):
        direct.pipeline().delete("hash").rpush("list", "z").set("new", 1).persist("session").execute()
        direct.incr("beat:1")

        assert store.undo(mark, keep={"redis.beat:?"})

        assert {key: direct.dump(key) for key in direct.scan_iter() if key != b"beat:1"} == before
        assert 3500 < direct.ttl("session") <= 3600
    assert direct.incr("beat:1") == 3
    assert [change.table for change in store.drain()] == ["redis.beat:?"]


def test_blocked_workers_survive_an_undo_and_a_stream_forgets_what_was_read(store, direct):
    direct.xgroup_create("stream", "workers", mkstream=True)
    mark = store.position()
    direct.xadd("stream", {"job": 1})
    direct.xreadgroup("workers", "me", {"stream": ">"})
    with ThreadPoolExecutor() as pool:
        read = pool.submit(direct.xreadgroup, "workers", "me", {"stream": ">"}, block=60_000)
        popped = pool.submit(direct.blpop, "list", 60)
        wait_for(lambda: direct.info()["blocked_clients"] == 2, "the workers")

        assert store.undo(mark)

        pending = direct.xpending("stream", "workers")["pending"]
        direct.pipeline().xadd("stream", {"job": 2}).rpush("list", "a").execute()
    assert (pending, read.result()[0][1][0][1], popped.result()[1]) == (0, {b"job": b"2"}, b"a")
