from contextlib import closing

from feynman_harness.faults.snapshot import Snapshot

SCHEMA = """
    create schema "Shop";
    create table "Shop"."a b" (id int generated always as identity primary key,
        "Twice" int generated always as (id * 2) stored);
    create table parts (a int references "Shop"."a b", n int) partition by range (n);
    create table part_1 partition of parts default;
    create table audit (n int);
    create function audited() returns trigger language plpgsql
        as 'begin insert into audit values (1); return null; end';
    create trigger audited after insert or delete on parts for each row execute function audited();
    insert into "Shop"."a b" default values;
    insert into parts values (1, 5)"""


def contents(db):
    return [db.rows(f"table {table.as_string()}") for table in db.tables()]


def test_rows_and_sequences_come_back_without_firing_triggers(database):
    database.execute(SCHEMA)
    before = contents(database)
    with closing(Snapshot(database.url)) as snapshot:
        for _ in range(2):
            assert database.value('insert into "Shop"."a b" default values returning id') == 2
            database.execute("update parts set a = 2")
            assert snapshot.restore()
            assert contents(database) == before


def test_a_changed_schema_cannot_be_restored(database):
    with closing(Snapshot(database.url)) as snapshot:
        database.execute("create table made_on_demand (n int)")
        assert not snapshot.restore()
