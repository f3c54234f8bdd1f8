import subprocess
import sys

import pytest
from sqlalchemy import create_engine, text

import feynman_engine.db.callback_tables  # noqa: F401  (declares its tables)
from feynman_engine.db.connection import Database, connect_arguments
from feynman_engine.db.schema import is_migrated
from feynman_engine.db.tables import metadata
from feynman_harness.loop import run

# The catalogue, because Alembic's own comparison overlooks checks and the predicates of indexes.
SCHEMA = """
    select table_name::text as relation,
        concat_ws(' ', column_name, udt_name, character_maximum_length, is_nullable, is_identity, column_default)
    from information_schema.columns where table_schema = 'public'
    union all select tablename, indexdef from pg_indexes where schemaname = 'public'
    union all select conrelid::regclass::text, conname || ' ' || pg_get_constraintdef(oid)
    from pg_constraint where connamespace = 'public'::regnamespace
"""


def schema_of(db):
    return {tuple(row.values()) for row in db.rows(SCHEMA) if row["relation"] != "alembic_version"}


def start_migrating(url, **settings):
    command = [sys.executable, "-m", "feynman_engine", "migrate"]
    return subprocess.Popen(command, env={"DATABASE_URL": url, **settings}, stderr=subprocess.PIPE, text=True)


def test_the_migrations_build_the_declared_schema(migrated, database):
    engine = create_engine("postgresql+psycopg://", connect_args=connect_arguments(database.url))
    metadata.create_all(engine)
    engine.dispose()

    assert {relation for relation, _ in schema_of(migrated)} == set(metadata.tables)
    assert schema_of(migrated) == schema_of(database)


def test_two_replicas_may_migrate_at_once(database):
    replicas = [start_migrating(database.url) for _ in range(2)]

    assert [(replica.communicate()[1], replica.returncode) for replica in replicas] == [("", 0)] * 2
    assert database.value("select count(*) from ai_job, bullmq.job") == 0


def test_a_failed_migration_names_the_cause_and_not_the_password(database):
    user_and_host, _, rest = database.url.rpartition("@")
    process = start_migrating(f"{user_and_host}-wrong-password@{rest}")
    _, complaint = process.communicate()

    assert process.returncode == 1
    assert "authentication failed" in complaint
    assert "wrong-password" not in complaint
    assert "Traceback" not in complaint


@pytest.mark.parametrize(("encoding", "setting"), [("SQL_ASCII", "DATABASE_URL"), ("LATIN1", "QUEUE_URL")])
def test_a_database_that_is_not_utf8_is_refused_before_any_change(postgres, database, encoding, setting):
    name = f"{database.name}_narrow"
    database.execute(f"create database {name} encoding '{encoding}' locale 'C' template template0")
    process = start_migrating(database.url, **{setting: postgres.url_of(name)})
    _, complaint = process.communicate()
    database.execute(f"drop database {name} with (force)")

    assert process.returncode == 1
    assert complaint.startswith(f"feynman-engine: cannot migrate: the database {name} has the encoding")
    assert f"{encoding}, and the engine needs UTF8" in complaint
    assert database.tables() == []


def test_a_narrow_client_encoding_does_not_reach_the_engines_connections(database):
    database.execute(f"alter database {database.name} set client_encoding = 'LATIN1'")
    db = Database(database.url)
    stored = run(db.execute(text("select '叶子🌿'"))).scalar()
    run(db.close())

    assert stored == "叶子🌿"


def test_an_older_schema_is_not_ready_and_a_newer_one_is(migrated):
    db = Database(migrated.url)
    answers = [run(is_migrated(db))]
    for version in ("0000", "9999"):
        migrated.execute("update alembic_version set version_num = %s", [version])
        answers.append(run(is_migrated(db)))
    run(db.close())

    assert answers == [True, False, True]
