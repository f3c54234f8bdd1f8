"""Other languages' clients and real job queues, through the Redis proxy."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from feynman_harness.channels.step import Action
from feynman_harness.waiting import wait_for

pytestmark = pytest.mark.redis
CLIENTS = Path(__file__).parent / "clients"
WAYS = [b"command", b"transaction", b"script"]


@pytest.fixture(scope="session")
def go_redis(tmp_path_factory):
    program = tmp_path_factory.mktemp("go") / "push"
    environment = {"GO111MODULE": "off", "GOPATH": "/usr/share/gocode"} | dict(os.environ)
    subprocess.run(["go", "build", "-o", program, CLIENTS / "push.go"], env=environment, check=True)
    return program


@pytest.fixture(
    params=[
        pytest.param("2", marks=pytest.mark.node, id="ioredis-RESP2"),
        pytest.param("3", marks=pytest.mark.node, id="ioredis-RESP3"),
        pytest.param("go-redis", marks=[pytest.mark.go, pytest.mark.xdist_group("go-redis")]),
    ]
)
def push(request, proxy):
    if request.param == "go-redis":
        return [request.getfixturevalue("go_redis"), proxy.url]
    return ["node", CLIENTS / "push.js", proxy.url, request.param]


@pytest.mark.parametrize(
    ("moment", "action", "told", "stored"),
    [
        ("before", Action.PASS, "ok", WAYS),
        ("before", Action.FAIL, "error", []),
        ("before", Action.CUT, "cut", []),
        ("after", Action.CUT, "cut", WAYS),
    ],
)
def test_a_command_a_transaction_and_a_script_meet_each_fault(
    push, gate, direct, moment, action, told, stored
):
    gate.decide = lambda _, now: action if now == moment else Action.PASS

    done = subprocess.run(push, capture_output=True, text=True, timeout=120)

    assert (done.stdout.split(), direct.lrange("mail", 0, -1)) == ([told] * 3, stored), done.stderr
    assert len(gate.writes) == len(stored)


@pytest.mark.parametrize(
    ("program", "protocol", "enqueues"),
    [
        pytest.param(["node", CLIENTS / "bullmq_jobs.js"], "2", "bull:mail:wait", marks=pytest.mark.node),
        pytest.param(["node", CLIENTS / "bullmq_jobs.js"], "3", "bull:mail:wait", marks=pytest.mark.node),
        ([sys.executable, CLIENTS / "celery_jobs.py"], "", "LPUSH celery"),
    ],
    ids=["BullMQ-RESP2", "BullMQ-RESP3", "Celery"],
)
def test_a_queue_works_on_after_an_undo_with_the_same_steps(
    proxy, gate, store, direct, program, protocol, enqueues
):
    def finished():
        return direct.zcard("bull:mail:completed") + len(direct.keys("celery-task-meta-*"))

    def run_job(line):
        """Returns the name of the step that enqueued it."""
        earlier = finished()
        gate.steps.clear()
        print(line, file=service.stdin, flush=True)
        wait_for(lambda: finished() > earlier and direct.info()["blocked_clients"], "the job")
        return next(name for name in gate.writes if enqueues in name)

    with subprocess.Popen([*program, proxy.url, protocol], stdin=subprocess.PIPE, text=True) as service:
        try:
            first = run_job("first")
            mark = store.position()
            run_job("undone")
            assert store.undo(mark)
            last = run_job("last")
        finally:
            service.kill()

    assert (direct.lrange("done", 0, -1), finished()) == ([b"first", b"last"], 2)
    assert first == last
