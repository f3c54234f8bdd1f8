"""The ordered outbox under load and faults, and the cost of a claim beside a large backlog."""

import asyncio
import random
import time
from collections import defaultdict
from uuid import uuid4

import pytest
from sqlalchemy.dialects.postgresql import psycopg
from structlog.testing import capture_logs

from feynman_engine.callbacks.ordering import CallbackOutbox
from feynman_harness.channels.http.sink import Answer
from feynman_harness.loop import run
from tests.engine.callback_bench import callback_bench

pytestmark = pytest.mark.slow

SENDERS, CONVERSATIONS, MESSAGES, EVENTS = 8, 100, 25, 10_000
CUT_A_CONNECTION = """
    select pg_terminate_backend(pid) from pg_stat_activity
    where datname = current_database() and pid <> pg_backend_pid() and backend_type = 'client backend'
    order by state = 'idle', random() limit 1
"""
EXPIRE_A_CLAIM = """
    update cs_platform_event_outbox set updated_at = now() - interval '1 hour'
    where id = (
        select id from cs_platform_event_outbox where status = 'claiming' limit 1 for update skip locked
    )
"""


@pytest.fixture
def bench(database):
    with capture_logs(), callback_bench(database) as bench:
        yield bench


def test_eight_senders_with_faults_lose_and_reorder_nothing(bench):
    """Receivers fail, hang up and dawdle; connections are cut; live claims expire, which makes zombies."""
    dice = random.Random(4)
    answers = [Answer(), Answer(500), Answer(hang_up=True), Answer(takes_seconds=0.3)]
    bench.sink.script("", lambda _: dice.choices(answers, [93, 4, 2, 1])[0])
    for _ in range(SENDERS):
        bench.start_worker(callback_batch_size=8, callback_max_retries=100, callback_sweep_interval_sec=0.2)

    async def converse(user):
        for turn in range(MESSAGES):
            for _ in range(20):  # a platform sends again after a 500
                sent = bench.receive(f"u-{user}", message_id=f"m-{turn}")
                if isinstance((await asyncio.gather(sent, return_exceptions=True))[0], dict):
                    break

    async def traffic_with_faults():
        traffic = asyncio.gather(*map(converse, range(CONVERSATIONS)))
        faults = 0
        while not traffic.done() or (len(bench.sink.deliveries()) < EVENTS and faults < 5000):
            for fault in (CUT_A_CONNECTION, EXPIRE_A_CLAIM):
                faults += await asyncio.to_thread(bench.db.execute, fault)
            await asyncio.sleep(0.1)
        return faults

    began = time.monotonic()
    faults = run(traffic_with_faults())
    bench.drain(600)

    arrived, accepted = defaultdict(dict), set()
    for delivery in bench.sink.deliveries():
        event = delivery.json
        earlier = arrived[event["session_id"]]
        if event["event_id"] not in earlier:
            assert event["sequence"] == len(earlier) + 1
            assert not earlier or next(reversed(earlier)) in accepted
            earlier[event["event_id"]] = event["source_message_id"]
        if delivery.answer.status == 200 and not delivery.answer.hang_up:
            accepted.add(event["event_id"])
    expired = bench.db.value(
        "select count(*) from cs_platform_event_outbox where last_error ^@ 'claim expired'"
    )
    tries = len(bench.sink.deliveries())
    print(f"{tries} tries, {faults} faults, {expired} expired claims, {time.monotonic() - began:.0f} s")
    assert len(accepted) == EVENTS
    in_order = [f"m-{turn}" for turn in range(MESSAGES) for _ in range(4)]
    assert [list(events.values()) for events in arrived.values()] == [in_order] * CONVERSATIONS
    assert expired > 0


# Ten events a conversation. A blocked conversation's head waits for a retry, and its others are long due.
BACKLOG = """
    with session as (
        insert into cs_sessions (platform, channel, open_id, status, turn_count, last_sequence)
        select 'sub2api', 'widget', gen_random_uuid(), 'idle', 1, 10 from generate_series(1, %(rows)s / 10)
        returning id
    )
    insert into cs_platform_event_outbox
        (platform, event_type, session_id, sequence, is_head, payload, status, next_attempt_at)
    select 'sub2api', 'message.received', id, n, n = 1, '{}',
        case when %(blocked)s and n = 1 then 'retrying' else 'pending' end,
        case when %(blocked)s and n = 1 then now() + interval '1 hour' else now() end
    from session, generate_series(1, 10) n
"""


def buffers_of_a_claim(bench):
    """The median of five claims of ten, since one may split an index page."""
    statement = CallbackOutbox("sub2api").claim_statement
    compiled = statement.compile(dialect=psycopg.dialect())
    values = compiled.construct_params({"token": uuid4(), "limit": 10, "suspects": False})
    explain = f"explain (analyze, buffers, format json) {compiled}"
    plans = [bench.db.value(explain, values)[0]["Plan"] for _ in range(5)]
    assert [plan["Actual Rows"] for plan in plans] == [10] * 5
    return sorted(plan["Shared Hit Blocks"] + plan["Shared Read Blocks"] for plan in plans)[2]


@pytest.mark.parametrize("blocked", [False, True], ids=["all due", "behind blocked conversations"])
def test_a_claim_reads_no_more_of_a_large_backlog_than_of_a_small_one(bench, blocked):
    bench.db.execute("set statement_timeout = '600s'")
    buffers = []
    for rows in (10_000, 990_000):
        bench.db.execute("set session_replication_role = replica")  # loads without foreign key checks
        bench.db.execute(BACKLOG, {"rows": rows, "blocked": blocked})
        bench.db.execute("reset session_replication_role")
        bench.db.execute(BACKLOG, {"rows": 500, "blocked": False})
        bench.db.execute("analyze cs_platform_event_outbox")
        buffers.append(buffers_of_a_claim(bench))
    print(f"buffers at 10k and 1M rows: {buffers}")
    assert buffers[1] <= 1.5 * buffers[0]
