"""However a write is sent, it is a step that wrote."""

import socket
import struct
from contextlib import closing

import psycopg
import pytest

from feynman_harness.channels.postgres import messages as m
from feynman_harness.channels.postgres import sql
from feynman_harness.channels.postgres.proxy import Proxy

ROUTINES = """
create function add(int) returns void language sql as 'insert into t values ($1)';
create procedure add_and_commit(n int) language plpgsql as 'begin insert into t values (n); commit; end';
create procedure only_commit() language plpgsql as 'begin commit; end'
"""


@pytest.fixture
def client(database, url, script):
    database.execute(ROUTINES)
    with closing(psycopg.connect(url, autocommit=True)) as connection:
        yield connection


@pytest.mark.parametrize(
    "statement",
    [
        "DO $BODY$ BEGIN INSERT INTO t VALUES ({}); END $BODY$",
        "do $é1$ begin insert into t values ({}); commit; end $é1$",
        "/* a /* nested; */ comment */ select add({})",
        "select add({}); select 2 -- and a comment",
        "begin; select add({}); commit",
        "begin; savepoint s; select add({}); commit; begin; rollback",
        "call add_and_commit({})",
        "explain analyze insert into t values ({})",
    ],
)
def test_a_write_that_no_command_tag_shows(client, script, stored, statement):
    for n in (1, 2):
        client.execute(statement.format(n))
        assert len(script.writes) == n
    assert stored() == [1, 2]


@pytest.mark.parametrize("statement", ["table t; table t", "call only_commit()", "do $X$ begin end $X$"])
def test_what_only_reads_is_no_write_even_straight_after_one(client, script, statement):
    client.execute("insert into t values (1)")
    client.execute(statement)

    assert script.writes == ["insert into t values (?)"]


def test_a_batch_gets_its_own_results_and_no_others(client):
    cursor = client.execute("select 1 as a, add(1); select 2")

    assert [result.fetchone()[0] for result in cursor.results()] == [1, 2]


def test_each_phase_of_a_two_phase_commit_is_a_commit_of_writes(client, script, stored):
    for statement in ("begin", "select add(1)", "prepare transaction 'x-1'", "commit prepared 'x-1'"):
        client.execute(statement)

    commits = [step.sql for step in script.steps if step.committed_writes]
    assert (commits, stored()) == (["prepare transaction ?", "commit prepared ?"], [1])


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("select a-1, b -1, -1.5e-3, .5, $12, t1.c2;", "select a-?, b ?, ?, .?, ?, t1.c2"),
        (
            "select E'a\\'b', 'it''s', 'paid', x'0f', '费曼' -- ;\n, \"a  1\"",
            "select ?, ?, 'paid', x?, ? , \"a 1\"",
        ),
        (
            "select 1 where n IN ($1::int, $2::int) and a = array[1,2]",
            "select ? where n IN (?) and a = array[?]",
        ),
        ('RELEASE SAVEPOINT "s_12"', "RELEASE SAVEPOINT ?"),
        ("select 'secret-1", "select ?"),
    ],
)
def test_the_shapes_that_finding_ids_are_made_of(text, shape):
    assert sql.shape(text) == shape


def test_a_cancel_request_from_a_client_that_hangs_up_at_once():
    request = struct.pack("!I4sII", 16, m.CANCEL_CODE, 7, 7)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(20)
        with Proxy(f"postgresql://127.0.0.1:{server.getsockname()[1]}/x") as proxy:
            with socket.create_connection(("127.0.0.1", proxy.port)) as client:
                client.sendall(request)
            with server.accept()[0] as upstream:
                assert upstream.recv(16) == request
