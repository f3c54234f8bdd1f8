"""PostgreSQL as users have it: an ordinary role, dumps, roles and settings in seeds, a second database."""

import gzip
import json
import subprocess
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import psycopg
import pytest

from feynman_harness.errors import StartError, UsageError
from feynman_harness.postgres import capture
from feynman_harness.postgres.changes import ChangeLog
from feynman_harness.postgres.cluster import open_server
from feynman_harness.postgres.database import Database
from feynman_harness.postgres.programs import find_programs
from feynman_harness.runner.diagnosis import diagnose
from feynman_harness.target.file import load_target
from feynman_harness.target.lab import Lab

TENANTS = """
create table orders (tenant text, note text); insert into orders values ('a', 'é'), ('b', E'two\\r\\nlines');
alter table orders enable row level security, force row level security;
create policy own on orders using (tenant = current_setting('app.tenant'));
create policy never_b on orders as restrictive using (tenant <> 'b');
create view listed as table orders;
"""


@pytest.fixture
def lab_for(tmp_path, postgres):
    """A lab on a server of its own making, so that what the run leaves behind can be seen."""
    with ExitStack() as teardown:

        def make(*seeds, url=postgres.url, more="", start="true"):
            names = [f"seed{index}" for index in range(len(seeds))]
            for name, seed in zip(names, seeds, strict=True):
                (tmp_path / name).write_bytes(seed if isinstance(seed, bytes) else seed.encode())
            service = f"seed = {json.dumps(names)}\nstart = {json.dumps([start])}\nready = 'GET /'\n{more}"
            (tmp_path / "feynman.toml").write_text(f"name = 'x'\n[service]\n{service}")
            return Lab(load_target(str(tmp_path)), teardown.enter_context(open_server(url)))

        make.close = teardown.close
        yield make


@pytest.fixture
def createdb_url(postgres):
    if not postgres.admin.exists("select from pg_roles where rolname = 'developer'"):
        postgres.admin.execute("create role developer login createdb password 'pencil'")
    return f"postgresql://developer:pencil@127.0.0.1:{urlsplit(postgres.url).port}/postgres"


def as_service(stack, query, **options):
    with psycopg.connect(stack.values["database_url"], autocommit=True, **options) as connection:
        *_, last = connection.execute(query).results()
        return last.fetchall() if last.description else None


@pytest.mark.parametrize("role", ["superuser", "createdb"])
def test_row_security_binds_the_service_and_never_the_harness(lab_for, postgres, createdb_url, role):
    lab = lab_for(TENANTS, url=postgres.url if role == "superuser" else createdb_url)
    with lab.launch(roles=[]) as stack:
        log = ChangeLog(stack.db)
        for relation in ("orders", "listed"):
            assert as_service(stack, f"set app.tenant = a; select tenant from {relation}") == [("a",)]
        assert stack.db.value("select count(*) from orders") == 2

        as_service(stack, "truncate orders")
        assert len(log.drain()) == 2


def test_a_target_can_ask_for_a_superuser(lab_for, createdb_url):
    with lab_for(TENANTS, more="superuser = true").launch(roles=[]) as stack:
        assert as_service(stack, "select count(*) from orders") == [(2,)]
    lab = lab_for(more="superuser = true", url=createdb_url)
    with pytest.raises(StartError, match="not a superuser"), lab.launch(roles=[]):
        pass


def test_set_up_makes_roles_and_settings_twice_and_leaves_nothing(lab_for, postgres):
    def on_the_server():
        return postgres.admin.rows(
            "select rolname from pg_roles union select datname from pg_database order by 1"
        )

    before = on_the_server()
    lab = lab_for(
        """create extension pageinspect; drop role if exists reporting; create role reporting; create schema "My app";
        alter database production set search_path = "My app", public; alter role current_user set work_mem = '5MB'""",
        """create table t (n int); create index concurrently on t (n);
        grant usage on schema "My app" to reporting; grant select on t to reporting""",
    )
    for twin in (False, True):
        with lab.launch(roles=[], twin=twin) as stack:
            assert as_service(stack, "set role reporting; select count(*) from t") == [(0,)]
            assert as_service(stack, "show work_mem") == [("5MB",)]
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                as_service(stack, "set role reporting; delete from t")
            as_service(stack, "begin; insert into t values (1); prepare transaction 'left over'")
    lab_for.close()

    assert on_the_server() == before


def test_letters_beyond_ascii_have_a_case(database):
    assert database.row("select lower('É'), 'É' ilike 'é' as alike") == {"lower": "é", "alike": True}


@pytest.fixture(scope="module")
def dumps(postgres):
    """Of a database whose owner and reader are gone from the server again."""
    postgres.admin.execute("create role app_owner; create role reader")
    with postgres.database() as db:
        db.execute(TENANTS + "alter table orders owner to app_owner; grant select on orders to reader")
        made = {
            name: subprocess.check_output([find_programs() / "pg_dump", name, db.url])
            for name in ("--format=plain", "--inserts", "--format=custom", "--format=tar", "--create")
        }
    postgres.admin.execute("drop role app_owner, reader")
    plain = made["--format=plain"]
    return made | {
        "gzip": gzip.compress(plain),
        "windows": b"\xef\xbb\xbf" + plain.replace(b"\n", b"\r\n"),
        "old mac": plain.replace(b"\n", b"\r"),
        "newer": b"SET transaction_timeout = 0;\n" + plain,
    }


@pytest.mark.parametrize(
    "kind",
    [
        "--format=plain",
        "--inserts",
        "--format=custom",
        "--format=tar",
        "gzip",
        "windows",
        "old mac",
        "newer",
        "createdb",
    ],
)
def test_a_dump_is_a_seed(lab_for, dumps, postgres, createdb_url, kind):
    url = createdb_url if kind == "createdb" else postgres.url
    lab = lab_for(dumps.get(kind, dumps["--format=plain"]), "create table later ()", url=url)
    with lab.launch(roles=[]) as stack:
        assert [row["note"] for row in stack.db.rows("table orders")] == ["é", "two\r\nlines"]
        assert as_service(stack, "set app.tenant = a; update orders set note = '' returning tenant") == [
            ("a",)
        ]


def test_a_seed_that_cannot_work_is_refused_with_the_cause(lab_for, dumps):
    for seed, error, words in [
        (dumps["--create"], UsageError, "without --create"),
        ("select 1".encode("utf-16"), UsageError, "UTF-16"),
        ("select 1;\r\nselect nonsense;\r\n", StartError, r"seed0:2: ERROR: .*nonsense"),
    ]:
        with pytest.raises(error, match=words), lab_for(seed).launch(roles=[]):
            pass


def test_a_second_database_is_cloned_watched_undone_and_dropped(lab_for, postgres):
    make = f"{find_programs()}/psql {{database_url}} -c 'create database {{database_name}}_ledger'"
    lab = lab_for(more=f"setup = {json.dumps([make])}")
    with lab.launch(roles=[]) as stack:
        ledger, later = f"{stack.db.name}_ledger", f"later_{stack.db.name}"
        as_service(stack, "create table entries (id serial primary key)", dbname=ledger)
        log = ChangeLog(stack.db, undoable=True)
        position = log.position()

        as_service(stack, "insert into entries default values", dbname=ledger)
        assert [(change.table, change.after) for change in log.drain()] == [("ledger:entries", '{"id":1}')]
        assert log.undo(position)
        assert as_service(stack, "table entries", dbname=ledger) == []

        as_service(stack, f"create database {later}")
        as_service(stack, "create table t as select 1", dbname=later)
        assert log.watch_new_tables()
        assert [change.table for change in log.drain()] == ["later:t"]
        assert (log.undo(position), log.out_of_reach) == (False, set())

    assert not postgres.admin.exists("select from pg_database where datname in (%s, %s)", [ledger, later])


def test_a_database_that_every_copy_shares_is_out_of_reach(lab_for, postgres):
    with lab_for().launch(roles=[], wire=True) as stack:
        log = ChangeLog(stack.db)
        as_service(stack, "create database ledger", dbname="postgres")
        as_service(stack, "create table entries ()", dbname="ledger")
        assert log.out_of_reach == {"ledger:*"}
    lab_for.close()

    assert not postgres.admin.exists("select from pg_database where datname = 'ledger'")


def test_a_virtual_column_is_computed_for_the_log(database, monkeypatch):
    """A stored column stands in for version 18's. Its function changes, to tell computed from stored."""
    monkeypatch.setattr(capture, "VIRTUAL", "s")
    database.execute("""
        create function factor() returns int immutable language sql as 'select 2';
        create table t (n int, gone int, twice int generated always as (n * factor()) stored);
        alter table t drop gone; insert into t values (1);
        create or replace function factor() returns int immutable language sql as 'select 3'
    """)
    log = ChangeLog(database)
    with closing(Database(database.url)) as service:
        service.execute("delete from t; insert into t values (2)")

    assert [change.before or change.after for change in log.drain()] == [
        '{"n":1,"twice":3}',
        '{"n":2,"twice":6}',
    ]


@pytest.mark.parametrize(
    ("connect", "cause"),
    [
        ("connect(url, sslmode='require')", "demands TLS"),
        ("connect(url + '?application_name=shop')", "adds `?options`"),
        ("connect(url).execute('create extension pageinspect')", "ordinary role"),
    ],
)
def test_doctor_names_why_the_database_cannot_be_used(lab_for, connect, cause):
    code = f"import psycopg, sys; url = sys.argv[1]; psycopg.{connect}"
    (diagnosis,) = diagnose(lab_for(start=f'{{python}} -c "{code}" {{database_url}}'))

    assert cause in diagnosis.problem


def test_options_that_the_target_adds_to_the_url_work(lab_for):
    lab = lab_for(more="env.URL = '{database_url}?application_name=shop'")
    with lab.launch(roles=[], wire=True) as stack:
        psql = f"{find_programs()}/psql $URL -Atc 'show application_name'"
        assert stack.run(psql).strip() == "shop"
