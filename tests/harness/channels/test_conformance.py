"""What sweeps and races rely on, tested alike on every channel."""

import http.client
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import psycopg
import pytest
import redis

from feynman_harness.channels.http.upstream import Route, ScriptedUpstream
from feynman_harness.channels.postgres.proxy import Proxy
from feynman_harness.channels.step import Action
from feynman_harness.waiting import wait_for


class Subject:
    """A channel with one connected client. `write(n)` stores n, and says `ok`, `error` or `cut`."""

    def __init__(self, name, channel, descriptor, send, stored, errors, is_cut):
        self.name, self.channel, self.stored = name, channel, stored
        self._descriptor, self._send, self._errors, self._is_cut = descriptor, send, errors, is_cut

    def write(self, n):
        try:
            self._send(n)
        except self._errors as error:
            return "cut" if self._is_cut(error) else "error"
        return "ok"

    def socket(self):
        return socket.socket(fileno=os.dup(self._descriptor))


def on_postgres(request):
    db = request.getfixturevalue("database")
    db.execute("create table t (n int check (n > 0))")
    with (
        Proxy(db.url) as proxy,
        closing(psycopg.connect(db.url, port=proxy.port, autocommit=True)) as client,
    ):
        yield Subject(
            "postgres",
            proxy,
            client.fileno(),
            lambda n: client.execute(f"insert into t values ({n})"),
            lambda: [row["n"] for row in db.rows("select n from t order by n")],
            psycopg.Error,
            lambda _: client.broken,
        )


def on_redis(request):
    proxy, direct = request.getfixturevalue("proxy"), request.getfixturevalue("direct")
    client = redis.ConnectionPool.from_url(proxy.url).get_connection()

    def send(n):
        client.send_command("SET", f"t:{n}", "", "EX", n * 100)
        client.read_response()

    yield Subject(
        "redis",
        proxy,
        client._sock.fileno(),
        send,
        lambda: sorted(int(key[2:]) for key in direct.keys()),  # noqa: SIM118 - not a dict
        redis.RedisError,
        lambda error: isinstance(error, redis.ConnectionError),
    )
    client.disconnect()


def on_http(_):
    def send(n):
        client.request("POST", f"/t/{n}")
        with client.getresponse() as response:
            response.read()
        if response.status != 200:
            raise http.client.HTTPException(response.status)

    calls = []
    with (
        ScriptedUpstream("shop", calls, [Route("POST", "/t/0", 422), Route("POST", "/t/*")]) as upstream,
        closing(http.client.HTTPConnection(urlsplit(upstream.url).netloc)) as client,
    ):
        client.connect()
        yield Subject(
            "http",
            upstream,
            client.sock.fileno(),
            send,
            lambda: [int(call.path[3:]) for call in calls if call.accepted],
            (OSError, http.client.HTTPException),
            lambda error: isinstance(error, OSError),
        )


@pytest.fixture(params=[on_postgres, pytest.param(on_redis, marks=pytest.mark.redis), on_http])
def subject(request, gate):
    for made in request.param(request):
        made.channel.install(gate)
        yield made


@pytest.fixture
def pool(subject):
    threads = ThreadPoolExecutor()
    yield threads
    threads.shutdown(wait=False)


def commits(step):
    return step.commits


def test_a_write_is_a_step_whose_name_has_no_values(subject, gate):
    assert (subject.write(17), subject.write(28), subject.stored()) == ("ok", "ok", [17, 28])

    first, second = [step for step in gate.steps if step.wrote]
    assert first.sql == second.sql
    assert (first.channel, first.error) == (subject.name, "")
    assert sum(step.committed_writes for step in gate.steps) == 2
    with subject.socket() as own:
        assert first.client_port == own.getsockname()[1]


def test_what_the_other_side_refuses_is_no_write(subject, gate):
    assert (subject.write(0), subject.stored()) == ("error", [])
    assert gate.steps[0].error
    assert not any(step.committed_writes for step in gate.steps)


@pytest.mark.parametrize(
    ("moment", "action", "told", "stored"),
    [
        ("before", Action.FAIL, "error", []),
        ("before", Action.CUT, "cut", []),
        ("after", Action.CUT, "cut", [1]),
        ("after", Action.ANSWER_AND_CUT, "ok", [1]),
    ],
)
def test_a_fault_is_real(subject, gate, moment, action, told, stored):
    gate.on(commits, action, moment=moment)

    assert (subject.write(1), subject.stored()) == (told, stored)
    wait_for(lambda: not subject.channel.is_busy, "rest")


def test_the_connection_works_on_after_an_error(subject, gate):
    gate.on(commits, Action.FAIL, moment="before")

    assert (subject.write(1), subject.write(2), subject.stored()) == ("error", "ok", [2])


def test_a_step_that_is_held_back_has_no_effect_and_is_not_work(subject, gate, pool):
    gate.hold(lambda _: True, "before")
    told = pool.submit(subject.write, 1)
    wait_for(lambda: gate.is_holding, "the step")

    assert (subject.stored(), subject.channel.is_busy, told.done()) == ([], False, False)
    gate.release()
    assert (told.result(), subject.stored()) == ("ok", [1])


def test_a_step_that_has_run_is_work_until_the_client_is_told(subject, gate, pool):
    gate.hold(lambda step: step.wrote, "after")
    told = pool.submit(subject.write, 1)
    wait_for(lambda: gate.is_holding, "the step")

    assert (subject.channel.is_busy, told.done()) == (True, False)
    gate.release()
    assert told.result() == "ok"
    wait_for(lambda: not subject.channel.is_busy, "rest")


@pytest.mark.parametrize(("moment", "stored"), [("before", []), ("after", [1])])
def test_a_client_that_hangs_up_ends_the_wait(subject, gate, pool, moment, stored):
    gate.hold(commits, moment)
    with subject.socket() as own:
        told = pool.submit(subject.write, 1)
        wait_for(lambda: gate.is_holding, "the step")
        own.shutdown(socket.SHUT_RDWR)

    wait_for(lambda: gate.was_cancelled and not subject.channel.is_busy, "the end of the wait")
    assert (told.result(), subject.stored()) == ("cut", stored)


def test_with_no_gate_everything_passes(subject, gate):
    gate.on(commits, Action.CUT, moment="before")
    subject.channel.install(None)

    assert (subject.write(1), subject.stored(), gate.steps) == ("ok", [1], [])
