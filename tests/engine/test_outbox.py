"""The relay on a real table, with handlers that the tests hold and release."""

import asyncio
from contextlib import AsyncExitStack
from uuid import uuid4

import pytest
from sqlalchemy import Column, Integer, MetaData, Table, Text, create_engine

from feynman_engine.db.connection import Database
from feynman_engine.outbox.columns import add_outbox_indexes, outbox_columns
from feynman_engine.outbox.policy import DELIVERED, Outcome, Policy
from feynman_engine.outbox.relay import Relay, running
from feynman_engine.outbox.store import Outbox
from feynman_harness.loop import run
from feynman_harness.waiting import wait_for

table = Table("outbox", MetaData(), *outbox_columns(), Column("lane", Text), Column("n", Integer))
add_outbox_indexes(table, table.c.lane)
NEVER = 3600


class Bench:
    def __init__(self, db):
        self.db = db
        url = db.url.replace("postgresql:", "postgresql+psycopg:")
        setup = create_engine(url)
        table.create(setup)
        setup.dispose()
        self.database = Database(db.url)
        self.outbox = Outbox(table.c.lane, "a")
        self.relays = AsyncExitStack()
        self.calls = []

    def add(self, count, lane="a"):
        self.db.execute("insert into outbox (lane, n) select %s, generate_series(1, %s)", (lane, count))

    def start(self, act=None, *, batched=False, grace=0, **policy):
        async def handler(events):
            self.calls.append([event.n for event in events])
            return await act(events) if act else None

        defaults = {"senders": 4, "max_attempts": 3, "retry_schedule": (0.01,)}
        timers = {"poll_interval": NEVER, "sweep_interval": NEVER}
        relay = Relay(
            self.database, self.outbox, handler, Policy(**defaults | timers | policy), batched=batched
        )
        run(self.relays.enter_async_context(running([relay], grace_seconds=grace)))

    def stop(self):
        run(self.relays.aclose())

    def claim(self, limit):
        return run(self.outbox.claim(self.database, uuid4(), limit, suspects=False))

    def count(self, status):
        return self.db.value("select count(*) from outbox where status = %s", (status,))

    def wait(self, status, count):
        wait_for(lambda: self.count(status) == count, f"{count} events to be {status}")


@pytest.fixture
def bench(database):
    bench = Bench(database)
    yield bench
    bench.stop()
    run(bench.database.close())


async def hang(_):
    await asyncio.Event().wait()


def test_relays_share_their_lane_and_leave_other_lanes(bench):
    bench.add(200)
    bench.add(1, lane="b")
    bench.start()
    bench.start(batched=True)
    bench.wait("delivered", 200)
    assert sorted(n for call in bench.calls for n in call) == list(range(1, 201))
    assert bench.count("pending") == 1


def test_notify_wakes_a_relay_even_after_its_connections_were_cut(bench):
    listening = "select pid from pg_stat_activity where datname = current_database() and query ^@ 'LISTEN'"
    bench.start()
    first = wait_for(lambda: bench.db.value(listening), "the listener")
    bench.db.execute(
        "select pg_terminate_backend(pid) from pg_stat_activity"
        " where datname = current_database() and pid <> pg_backend_pid()"
    )
    wait_for(lambda: bench.db.value(listening) not in (None, first), "a new listener")
    for total in (1, 2, 3):
        bench.add(1)
        bench.db.execute("notify outbox")
        bench.wait("delivered", total)


def test_polling_finds_an_event_that_nobody_announced(bench):
    bench.start(poll_interval=0.01)
    for total in (1, 2, 3):
        bench.add(1)
        bench.wait("delivered", total)


def test_an_idle_relay_writes_nothing(bench):
    rounds = []
    claim = bench.outbox.claim

    async def counted(*args, **kwargs):
        rounds.append(1)
        return await claim(*args, **kwargs)

    bench.outbox.claim = counted
    bench.add(3)
    bench.claim(1)
    bench.db.execute("update outbox set next_attempt_at = now() + interval '1 h'")
    versions = "select id, xmin::text, xmax::text from outbox order by id"
    before = bench.db.rows(versions)
    bench.start(poll_interval=0.001, sweep_interval=0.001)
    wait_for(lambda: len(rounds) > 5, "idle rounds")
    assert bench.db.rows(versions) == before


def test_failures_end_in_a_dead_letter_without_the_exception_text(bench):
    async def fail(_):
        raise ValueError("password=hunter2")

    bench.add(1)
    bench.start(fail)
    bench.wait("dead_letter", 1)
    assert len(bench.calls) == 3
    assert bench.db.value("select last_error from outbox") == "handler raised ValueError"


def test_a_permanent_failure_is_not_retried(bench):
    async def refuse(_):
        return Outcome("no such job", permanent=True)

    bench.add(1)
    bench.start(refuse)
    bench.wait("dead_letter", 1)
    assert len(bench.calls) == 1


def test_shutdown_hands_back_what_a_relay_held_which_is_no_more_than_its_senders(bench):
    bench.add(10)
    bench.start(hang, max_attempts=1)
    wait_for(lambda: len(bench.calls) == 4, "four sends")
    bench.stop()
    assert (bench.count("retrying"), bench.count("pending")) == (4, 6)


def test_a_claim_is_renewed_while_its_handler_runs(bench):
    bench.add(1)
    bench.start(hang, claim_timeout=0.03)
    bench.wait("claiming", 1)
    claimed_at = bench.db.value("select updated_at from outbox")
    wait_for(lambda: bench.db.value("select updated_at from outbox") > claimed_at, "a renewal")
    assert bench.count("claiming") == 1


def test_a_write_back_needs_the_current_claim(bench):
    policy = Policy(senders=1, max_attempts=9, retry_schedule=(0,))

    def settle(event, outcome):
        return run(bench.outbox.settle(bench.database, [policy.decide(event, outcome)]))

    bench.add(1)
    [old] = bench.claim(1)
    assert settle(old, Outcome("released")) == 1
    assert settle(old, DELIVERED) == 0
    [new] = bench.claim(1)
    assert settle(old, Outcome("late")) == 0
    assert settle(new, DELIVERED) == 1
    assert settle(new, Outcome("again")) == 0
    assert bench.count("delivered") == 1


def test_expired_events_are_retried_alone_and_take_turns_with_others(bench):
    company = {}

    async def look(events):
        await asyncio.sleep(0)
        company[events[0].id] = bench.count("claiming")

    bench.add(3)
    expired = bench.claim(3)
    bench.db.execute("update outbox set updated_at = now() - interval '301 s'")
    bench.add(20)
    bench.start(look)
    bench.wait("delivered", 23)
    assert [company[event.id] for event in expired] == [1, 1, 1]
    assert set(list(company)[:3]) != {event.id for event in expired}


@pytest.mark.parametrize("step", ["claim", "settle"])
@pytest.mark.parametrize("applied", [False, True])
def test_a_database_error_costs_no_second_send_and_no_timeout(bench, step, applied):
    real = getattr(bench.outbox, step)

    async def fail_once(*args, **kwargs):
        setattr(bench.outbox, step, real)
        if applied:
            await real(*args, **kwargs)
        raise ConnectionError

    setattr(bench.outbox, step, fail_once)
    bench.add(3)
    bench.start()
    bench.wait("delivered", 3)
    assert sorted(bench.calls) == [[1], [2], [3]]


def test_a_claim_keeps_to_its_limit_under_stale_statistics(bench):
    bench.add(1)
    bench.db.execute("analyze outbox")
    bench.add(49)
    assert len(bench.claim(5)) == 5
