"""What the callbacks pack cannot see or arrange from outside."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import psycopg
import pytest

from feynman_engine.callbacks import dead_letters
from feynman_engine.callbacks.ordering import CallbackOutbox
from feynman_engine.db.callback_tables import platform_event
from feynman_engine.jobs.retention import Retention
from feynman_engine.outbox.policy import DELIVERED, Policy
from feynman_harness.channels.http.server import Gate
from feynman_harness.channels.http.sink import Answer
from feynman_harness.loop import run
from feynman_harness.ports import reserved_port
from feynman_harness.waiting import wait_for
from tests.engine.callback_bench import callback_bench

ATTEMPTS = "select * from cs_platform_event_delivery_attempts order by id"


@pytest.fixture
def bench(database):
    with callback_bench(database) as bench:
        yield bench


def letters(bench, platform=None):
    async def collect():
        return [letter async for letter in dead_letters.each(bench.database, platform)]

    return run(collect())


def replay(bench, letter):
    return run(dead_letters.replay(bench.database, letter["event_id"]))


def test_events_with_one_timestamp_leave_in_sequence_whatever_their_ids(bench):
    bench.send()
    bench.db.execute("update cs_platform_event_outbox set id = repeat((9 - sequence)::text, 32)::uuid")
    bench.start_worker()
    bench.drain()
    assert bench.arrivals("sequence") == [1, 2, 3, 4]


def test_platforms_share_neither_conversations_nor_dedup_nor_senders(bench):
    acks = [bench.send(platform=platform, message_id="m-1") for platform in ("newapi", "sub2api")]
    bench.start_worker()
    wait_for(lambda: len(bench.arrivals("platform")) >= 4, "four callbacks")
    assert acks[0]["session_id"] != acks[1]["session_id"]
    assert bench.arrivals("platform") == ["sub2api"] * 4


@pytest.mark.parametrize("first", ["writer", "finisher"])
def test_a_message_that_meets_its_conversations_last_delivery_is_not_stranded(bench, first):
    outbox, database = CallbackOutbox("sub2api"), bench.database
    bench.send()
    bench.db.execute("delete from cs_platform_event_outbox where sequence < 4")
    bench.db.execute("update cs_platform_event_outbox set is_head = true")
    [last] = run(outbox.claim(database, uuid4(), 9, suspects=False))
    settlement = Policy(1, 1, (1,)).decide(last, DELIVERED)
    actors = [bench.send, lambda: run(outbox.settle(database, [settlement]))]
    blocked = "select count(*) from pg_stat_activity where datname = %s and wait_event_type = 'Lock'"

    with ThreadPoolExecutor() as pool, psycopg.connect(bench.db.url) as holder:
        holder.execute("select from cs_sessions for no key update")
        for count, actor in enumerate(actors if first == "writer" else actors[::-1], 1):
            pool.submit(actor)
            wait_for(
                lambda count=count: bench.db.value(blocked, [bench.db.name]) == count,
                "it to queue for the conversation",
            )

    assert [event.sequence for event in run(outbox.claim(database, uuid4(), 9, suspects=False))] == [5]


def test_a_dead_receiver_is_recorded_without_the_url(bench):
    bench.send()
    with reserved_port() as port:
        bench.start_worker(callback_base_url=f"http://127.0.0.1:{port}/?key=hunter2", callback_max_retries=1)
        bench.drain()
    outcomes = {(row["response_status"], row["error_message"]) for row in bench.db.rows(ATTEMPTS)}
    assert outcomes == {(None, "callback request failed: ClientConnectorError")}


def test_a_receiver_that_never_answers_times_out(bench):
    with Gate() as never:
        bench.sink.script("", Answer(gate=never))
        bench.send()
        bench.start_worker(callback_timeout_ms=20, callback_max_retries=1)
        bench.drain()
    assert {letter["final_error"] for letter in letters(bench)} == {"callback request failed: TimeoutError"}


def test_an_error_page_is_stored_bounded_and_without_the_urls_secrets(bench):
    path = "/hooks/path-secret?token=query%2Fsecret"
    page = f"Cannot POST {path} (query/secret)".encode() + b"\x00\xff" + b"x" * 5_000_000
    bench.sink.script("message.received", Answer(404, body=page), Answer())
    bench.send()
    bench.start_worker(callback_base_url=bench.sink.url + path)
    bench.drain()
    stored = bench.db.rows(ATTEMPTS)[0]["response_body"]
    assert stored.startswith("Cannot POST /hooks/***?*** (***)\ufffd\ufffdxxx")
    assert len(stored) <= 4096
    assert {delivery.path for delivery in bench.sink.deliveries()} == {path}


def test_the_last_wait_of_the_schedule_repeats(bench):
    bench.sink.script("", Answer(500))
    bench.send()
    bench.start_worker(callback_retry_schedule_sec="1000, 2000")
    query = (
        "select extract(epoch from next_attempt_at - updated_at) from cs_platform_event_outbox"
        " where status = 'retrying' and attempt_count = %s"
    )
    for failures, wait in [(1, 1000), (2, 2000), (3, 2000)]:
        assert wait_for(lambda n=failures: bench.db.value(query, [n]), "a failure") == wait
        bench.db.execute("update cs_platform_event_outbox set next_attempt_at = now()")
        bench.db.execute("notify cs_platform_event_outbox")


def test_replayed_letters_queue_in_their_order_behind_what_is_outstanding(bench, monkeypatch):
    monkeypatch.setattr(dead_letters, "_PAGE", 3)
    bench.sink.script("m-1", *[Answer(500)] * 4, Answer())
    bench.send(message_id="m-1")
    bench.start_worker(callback_max_retries=1)
    bench.drain()
    bench.stop_workers()
    died = [delivery.json["event_id"] for delivery in bench.sink.take_deliveries()]
    bench.send(message_id="m-2")

    assert letters(bench, "newapi") == []
    assert [replay(bench, letter) for letter in letters(bench, "Sub2API")] == [True] * 4
    bench.start_worker()
    bench.drain()

    assert bench.arrivals("sequence") == list(range(5, 13))
    assert bench.arrivals("event_id")[4:] == died
    assert letters(bench) == []


def test_simultaneous_replays_queue_a_letter_once(bench):
    bench.sink.script("reply.generated", Answer(500), Answer())
    bench.send()
    bench.start_worker(callback_max_retries=1)
    bench.drain()
    [letter] = letters(bench)

    async def replay_at_once():
        return await asyncio.gather(
            *(dead_letters.replay(bench.database, letter["event_id"]) for _ in range(4))
        )

    assert sorted(run(replay_at_once())) == [False, False, False, True]
    bench.drain()
    assert bench.arrivals("sequence") == [1, 2, 3, 4, 5]


def test_retention_keeps_dead_letters_and_strands_no_later_message(bench):
    bench.sink.script("message.received", Answer(500), Answer())
    bench.send()
    bench.start_worker(callback_max_retries=1)
    bench.drain()
    bench.db.execute("update cs_platform_event_outbox set updated_at = now() - interval '8 days'")

    run(Retention(bench.database, 7, platform_event).run_once())

    assert bench.db.rows("select status from cs_platform_event_outbox") == [{"status": "dead_letter"}]
    bench.send()
    bench.drain()
    assert bench.arrivals("sequence") == list(range(1, 9))
