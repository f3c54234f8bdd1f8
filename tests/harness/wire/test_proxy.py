import asyncio
import itertools
import socket
import threading
from contextlib import closing

import asyncpg
import psycopg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from feynman_harness.channels.postgres import messages as m
from feynman_harness.channels.postgres.peer import Peer
from feynman_harness.channels.postgres.proxy import Proxy
from feynman_harness.channels.postgres.sql import shape
from feynman_harness.channels.step import Action, Gate
from feynman_harness.errors import UsageError
from feynman_harness.postgres.cluster import private_cluster
from feynman_harness.waiting import wait_for


@pytest.fixture
def client(url, script):
    with closing(psycopg.connect(url, autocommit=True)) as connection:
        yield connection


def test_the_server_says_which_statements_wrote(client, script):
    client.execute("create function add(int) returns void language sql as 'insert into t values ($1)'")
    with client.transaction():
        client.execute("update t set n = 0")
        client.execute("select add(1)")
        client.execute("select count(*) from t")
        client.execute("with gone as (delete from t returning n) select n from gone")
        client.execute("with gone as (delete from t returning n) select n from gone")
        client.execute("truncate t")
    assert script.writes == [
        "select add(?)",
        "with gone as (delete from t returning n) select n from gone",
        "truncate t",
    ]


def test_our_question_does_not_take_the_snapshot(client):
    client.execute("begin")
    client.execute("lock table t")
    client.execute("set transaction isolation level serializable")
    assert client.execute("show transaction_isolation").fetchone() == ("serializable",)


def test_a_swallowed_error_shows_as_a_commit_answered_by_rollback(client, script):
    script.on(lambda step: step.wrote, Action.FAIL)
    client.execute("begin")
    with pytest.raises(psycopg.errors.ExternalRoutineException):
        client.execute("insert into t values (1)")
    client.execute("commit")
    commit = script.steps[-1]
    assert (commit.commits, commit.tag, commit.committed_writes) == (True, "ROLLBACK", False)


def test_an_error_inside_a_savepoint_undoes_only_that_part(client, script, stored):
    script.on(lambda step: step.wrote, Action.FAIL, nth=2)
    with client.transaction():
        client.execute("insert into t values (1)")
        with pytest.raises(psycopg.errors.ExternalRoutineException), client.transaction():
            client.execute("insert into t values (%s)", [2])
        client.execute("insert into t values (3)")
    assert stored() == [1, 3]
    assert sum(step.committed_writes for step in script.steps) == 1


@pytest.mark.parametrize(
    "batch",
    ["insert into t values (1); insert into t values (2);", "begin; insert into t values (1), (2); commit"],
)
def test_several_statements_in_one_message_are_one_step(client, script, stored, batch):
    script.on(lambda step: step.is_batch, Action.FAIL, moment="before")
    with pytest.raises(psycopg.errors.ExternalRoutineException):
        client.execute(batch)
    assert stored() == []
    client.execute(batch)
    assert [step.committed_writes for step in script.steps] == [True]
    assert stored() == [1, 2]


@pytest.mark.parametrize(
    "statement",
    [
        "select 'a;b', $$it's;$$, E'\\';' -- ;'\n;",
        "select $$it's$$; select 'a'",
        "",
        "selec 1",
        "select 1 / 0",
        "insert into late values (7)",
        "do $$ begin insert into t values (1); commit; delete from t; end $$",
        "vacuum t",
        "select generate_series(1, 50000)",
    ],
)
def test_a_client_cannot_tell_that_its_query_was_translated(database, client, statement):
    database.execute("create table late (n int references t deferrable initially deferred)")

    def outcome(connection):
        try:
            cursor = connection.execute(statement)
        except psycopg.Error as error:
            return error.sqlstate, connection.info.transaction_status
        return cursor.statusmessage, cursor.description and cursor.fetchall()

    with psycopg.connect(database.url, autocommit=True) as direct:
        assert outcome(client) == outcome(direct)


def test_copy_in_both_directions_and_a_refused_copy(client, stored):
    with client.cursor().copy("copy t from stdin") as copy:
        copy.write("".join(f"{n}\n" for n in range(20000)))
    with pytest.raises(psycopg.errors.UniqueViolation), client.cursor().copy("copy t from stdin") as copy:
        copy.write("-1\n5\n")
    with client.cursor().copy("copy t to stdout") as copy:
        assert len(list(copy)) == len(stored()) == 20000


def test_a_long_pipeline_stops_at_its_first_error(client, stored):
    with pytest.raises(psycopg.errors.UniqueViolation):
        client.cursor().executemany("insert into t values (%s)", [[n % 200] for n in range(400)])
    assert stored() == []
    assert client.execute("select 1").fetchone() == (1,)


def test_asyncpg_cursors_batches_and_tls_preference(url, script):
    async def use():
        connection = await asyncpg.connect(url.replace("sslmode=disable", "sslmode=prefer"))
        await connection.executemany("insert into t values ($1)", [(n,) for n in range(5)])
        await connection.copy_records_to_table("t", records=[(5,), (6,)])
        async with connection.transaction():
            rows = [row["n"] async for row in connection.cursor("select n from t order by n", prefetch=2)]
        await connection.close()
        return rows

    assert asyncio.run(use()) == list(range(7))
    assert len(script.writes) == 6


def test_a_cancel_request_reaches_the_server(client, database):
    def cancel():
        wait_for(
            lambda: database.exists("select from pg_stat_activity where wait_event = 'PgSleep'"), "sleep"
        )
        client.cancel_safe()

    (canceller := threading.Thread(target=cancel)).start()
    with pytest.raises(psycopg.errors.QueryCanceled):
        client.execute("select pg_sleep(100)")
    canceller.join()


def test_notifications_can_be_held_and_none_is_lost(client, wire, database):
    heard = []
    client.execute("listen news")
    client.add_notify_handler(lambda notification: heard.append(notification.payload))
    wire.hold_notifications(True)
    database.execute("notify news, 'first'")
    client.execute("select 1")
    assert heard == []
    wire.hold_notifications(False)
    wait_for(lambda: client.execute("select 1") and heard == ["first"], "the notification")


def test_a_hang_up_on_either_side_is_passed_on(url, wire, database):
    class Stop(Gate):
        async def after(self, step):
            return await asyncio.Future() if step.wrote else Action.PASS

    with psycopg.connect(url, autocommit=True) as terminated:
        database.execute("select pg_terminate_backend(%s, 60000)", [terminated.info.backend_pid])
        with pytest.raises(psycopg.OperationalError):
            terminated.execute("select 1")
    wire.install(Stop())
    held = psycopg.connect(url, autocommit=True)
    held.pgconn.send_query(b"insert into t values (1)")
    wait_for(lambda: wire.is_busy, "the write")
    with socket.socket(fileno=held.fileno()) as its_socket:
        its_socket.shutdown(socket.SHUT_RDWR)
        its_socket.detach()
    held.close()
    wait_for(lambda: not wire.is_busy, "the proxy to let go")
    assert database.execute("insert into t values (1)") == 1


def test_scram_passes_through():
    with private_cluster() as server:
        server.admin.execute("set password_encryption = 'scram-sha-256'")
        server.admin.execute("create role app login password 'pencil'")
        with Proxy(server.url) as wire:
            with psycopg.connect(server.url, port=wire.port, user="app", password="pencil") as connection:
                assert connection.execute("select user").fetchone() == ("app",)
            with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
                psycopg.connect(server.url, port=wire.port, user="app", password="pen")


def test_another_protocol_is_hung_up_on(wire):
    with socket.create_connection(("127.0.0.1", wire.port), timeout=60) as stranger:
        stranger.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert stranger.recv(1) == b""


def test_a_server_that_requires_tls_is_refused_with_advice():
    with pytest.raises(UsageError, match="does not speak TLS"):
        Proxy("postgresql://127.0.0.1/x?sslmode=require")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            "insert into t2 values (1, 'a9f', -2.5e3)",
            "insert  into t2\nvalues (22, 'it''s', 0) /* trace=7 */;",
        ),
        ("select from t where n in ($1)", "select from t where n in ($1, $2, $3)"),
        ("SAVEPOINT sa_savepoint_1", "SAVEPOINT sa_savepoint_2"),
    ],
)
def test_values_are_no_part_of_a_name(one, other):
    assert shape(one) == shape(other)


def test_a_name_keeps_words_and_identifiers_and_drops_keys():
    assert shape("""update "T 1" set s = 'paid', k = 'sk-12'""") == """update "T 1" set s = 'paid', k = ?"""


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 255), st.binary(max_size=40))), st.sets(st.integers(0, 600)))
def test_framing_does_not_depend_on_how_bytes_arrive(parts, cuts):
    sent = [b"\0\0\0\x09\0\3\0\0\0", *(m.build(kind, body) for kind, body in parts)]
    stream = b"".join([m.ENCRYPTION_REQUESTS[0], *sent])
    peer = Peer(asyncio.Event(), is_client=True)
    edges = [0, *sorted(cuts), None]
    for start, end in itertools.pairwise(edges):
        peer.data_received(stream[start:end])
    assert list(peer.inbox) == sent


def test_a_conversation_split_anywhere_gets_the_servers_own_answers(database, url, script):
    sync = m.build(m.SYNC)
    conversation = [
        m.build(m.QUERY, "select '费曼', count(*) from t\0".encode()),
        *m.prepare(b"insert into t values (1), (2) returning n"),
        m.build(m.DESCRIBE, b"P\0"),
        m.execute(b""),
        sync,
        *m.prepare(b"insert into t values (2)"),
        m.execute(b""),
        m.execute(b""),
        sync,
        m.build(m.QUERY, b"begin\0"),
        *m.prepare(b"copy t from stdin"),
        m.execute(b""),
        sync,
        m.build(ord("d"), b"3\n4\n"),
        m.build(m.COPY_DONE),
        sync,
        m.build(m.QUERY, b"delete from t; commit\0"),
        m.build(m.TERMINATE),
    ]
    stream = b"".join(conversation)

    def answers(address, cuts):
        with (
            closing(psycopg.connect(address)) as connection,
            socket.fromfd(connection.fileno(), socket.AF_INET, socket.SOCK_STREAM) as raw,
        ):
            raw.settimeout(60)
            edges = [0, *sorted(cuts), None]
            for start, end in itertools.pairwise(edges):
                raw.sendall(stream[start:end])
                database.execute("select")  # a round trip, in which the piece is read alone
            return raw.makefile("rb").read()

    expected = answers(database.url, [])
    assert b"DELETE 4" in expected

    @settings(derandomize=True, deadline=None, database=None, max_examples=40)
    @given(st.sets(st.integers(1, len(stream) - 1), max_size=30))
    def check(cuts):
        assert answers(url, cuts) == expected

    check()
