from feynman_harness.postgres.changes import ChangeLog

SCHEMA = """
    create schema "Shop";
    create table "Shop"."a %b" (id int generated always as identity primary key, doc json,
        "Twice" int generated always as (id * 2) stored);
    create table parts (a int references "Shop"."a %b", n int) partition by range (n);
    create table part_1 partition of parts default;
    create table audit (n int);
    create table workers (id serial primary key);
    create function audited() returns trigger language plpgsql
        as 'begin insert into audit values (1); return null; end';
    create trigger audited after insert or delete on parts for each row execute function audited();
    insert into "Shop"."a %b" (doc) values ('null');
    insert into parts values (1, 5), (1, 5)"""


def contents(db):
    tables = [table.as_string() for table in db.tables() if "feynman" not in table.as_string()]
    return [db.rows(f"select (t.*)::text from {table} t order by 1") for table in tables]


def test_rows_and_sequences_come_back_without_firing_triggers(database):
    database.execute(SCHEMA)
    log, before = ChangeLog(database, undoable=True), contents(database)
    start = log.position()
    for _ in range(2):
        assert database.value('insert into "Shop"."a %b" default values returning id') == 2
        database.execute('update "Shop"."a %b" set doc = null; update parts set a = 2; truncate audit')
        database.execute("insert into parts values (1, 5)")

        assert log.undo(start)

        assert (contents(database), log.drain()) == (before, [])


def test_a_table_that_is_kept_keeps_its_rows_and_its_sequence(database):
    database.execute(SCHEMA)
    log = ChangeLog(database, undoable=True)
    start = log.position()
    database.execute("insert into workers default values")

    assert log.undo(start, keep={"workers"})

    assert database.value("insert into workers default values returning id") == 2


def test_a_changed_schema_cannot_be_undone(database):
    log = ChangeLog(database, undoable=True)
    start = log.position()
    database.execute("create table made_on_demand (n int)")

    assert not log.undo(start)
