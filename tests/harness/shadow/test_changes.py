"""Change capture on a real PostgreSQL."""

import json

import psycopg

from feynman_harness.postgres.changes import ChangeLog, net_effect


def seen(changes):
    return [(c.table, c.operation, json.loads(c.after or c.before)) for c in changes]


def test_only_what_commits_is_seen(database):
    database.execute("create table t (n int); insert into t values (0)")
    log = ChangeLog(database)
    with psycopg.connect(database.url) as service:
        service.execute("insert into t values (1); savepoint s; insert into t values (2); rollback to s")
        assert log.drain() == []
        service.commit()
        service.execute("insert into t values (3)")
        service.rollback()

    assert seen(log.drain()) == [("t", "insert", {"n": 1})]
    assert log.drain() == []


def test_every_sort_of_table_and_write(database):
    database.execute("""
        create schema "my app"; create schema bullmq; create table bullmq.job (n int); create table skip (n int);
        create unlogged table "my app"."It's 100%" (t int primary key); insert into "my app"."It's 100%" values (1);
        create unlogged table child (t int references "my app"."It's 100%" on delete cascade);
        insert into child values (1);
        create table parted (n int) partition by list (n); create table part partition of parted default;
        create table docs (t json)
    """)
    log = ChangeLog(database, ignore=["sk*"])

    database.execute("""
        insert into bullmq.job values (1); insert into skip values (1);
        delete from "my app"."It's 100%";
        insert into parted values (5); truncate parted;
        set session_replication_role = replica; insert into docs values ('"\\u0000"'); truncate docs
    """)

    assert sorted(seen(log.drain()), key=lambda change: change[:2]) == [
        ("child", "delete", {"t": 1}),
        ("docs", "delete", {"t": "\0"}),
        ("docs", "insert", {"t": "\0"}),
        ("my app.It's 100%", "delete", {"t": 1}),
        ("parted", "delete", {"n": 5}),
        ("parted", "insert", {"n": 5}),
    ]


def test_a_table_made_later(database):
    log = ChangeLog(database)
    database.execute("create table late (n int); insert into late values (1)")

    assert (log.watch_new_tables(), log.watch_new_tables()) == (True, False)
    database.execute("insert into late values (2)")
    assert [row for _, _, row in seen(log.drain())] == [{"n": 1}, {"n": 2}]


def test_the_net_effect_needs_no_key(database):
    database.execute("create table t (name text, n int); insert into t values ('kept', 0), ('back', 0)")
    log = ChangeLog(database)
    database.execute("""
        insert into t values ('twin', 0), ('twin', 0), ('gone', 0);
        update t set n = n + 1; update t set n = 0 where name = 'back'; delete from t where name = 'gone'
    """)

    assert seen(net_effect(log.drain())) == [
        ("t", "insert", {"name": "twin", "n": 1}),
        ("t", "insert", {"name": "twin", "n": 1}),
        ("t", "update", {"name": "kept", "n": 1}),
    ]


def test_serial_columns_and_what_refers_to_them(database):
    database.execute("""
        create table a (id serial primary key, n int default 1);
        create table b (id bigint generated always as identity, owner int references a)
    """)

    assert ChangeLog(database).serial_columns() == {"a.id": "a.id", "b.id": "b.id", "b.owner": "a.id"}
