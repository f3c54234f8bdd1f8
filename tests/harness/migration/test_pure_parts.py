"""The parts of the migration check that need no database, on scripted histories."""

from dataclasses import replace

from feynman_harness.checks.migration.interruptions import interruptions_of
from feynman_harness.oracles import migration_locks
from feynman_harness.oracles.migration_rerun import row_differences
from feynman_harness.postgres.changes import Change
from feynman_harness.postgres.successors import Renames
from feynman_harness.trial.migration_history import EndState, Executed, MigrationRun, TableDigest, TableUse

COMMIT = Executed("commit", ends="commit")


def change(text, nth=1, *uses):
    return Executed(text, (text, nth), changes=True, uses=uses)


def test_a_long_backfill_is_interrupted_at_its_start_and_its_end():
    batches = [step for nth in range(1, 101) for step in (change("update t set n = 1", nth), COMMIT)]

    interruptions, left_out = interruptions_of(MigrationRun(batches))

    assert [one.at.name[1] for one in interruptions if one.kind == "kill"] == [1, 2, 100]
    assert left_out == 2 * 97


def test_what_is_rolled_back_or_comes_after_the_start_is_not_interrupted():
    rolled_back = [change("drop table t"), Executed("rollback", ends="rollback")]
    late = [change("update heartbeat set n = 1"), COMMIT, change("create table u ()"), COMMIT]

    interruptions, _ = interruptions_of(MigrationRun([*rolled_back, *late], ready_at=2))

    assert {one.at.text for one in interruptions} == {"create table u ()"}


def test_a_lock_counts_only_in_its_own_transaction_and_on_its_own_table():
    locked = TableUse("t", "AccessExclusiveLock")
    alter = change("alter table t add n int", 1, locked)
    later = change("update t set n = 1", 1, TableUse("t", "RowExclusiveLock", scanned=True))
    other = change("update u set n = 1", 1, locked, TableUse("u", "RowExclusiveLock", scanned=True))
    within = replace(later, uses=(replace(locked, scanned=True),))

    sound = MigrationRun([alter, other, COMMIT, later, COMMIT])
    assert list(migration_locks.judge(sound)) == []
    assert list(migration_locks.scans_elsewhere(sound)) == [
        "Writes to t wait while this scans u: update u set n = ?"
    ]
    [violation] = migration_locks.judge(MigrationRun([alter, within, COMMIT]))
    assert "taken earlier in its transaction, by: alter table t add n int" in violation.detail


def test_ids_may_shift_but_values_may_not_change_rows():
    def state(ids, names_by_id, serials):
        table = TableDigest(2, {"id": ids, "name": "same"}, {"id": ids, "name": names_by_id}, key=("id",))
        return EndState(frozenset(), {"t": table}, serials)

    serials = {"t.id": "t.id"}
    assert row_differences(state("1", "a", serials), state("2", "b", serials)) == set()
    assert row_differences(state("1", "a", {}), state("2", "b", {})) == {("t", "id", "values")}
    assert row_differences(state("1", "a", serials), state("1", "b", serials)) == {("t", "name", "values")}


def test_a_renamed_row_keeps_its_values_to_the_digit():
    renames = Renames({"new": "old"}, {"new": {"amount": "total", "added": None}})
    row = '{"amount":0.10000000000000000001,"added":{"a":[1]},"doc":{"amount": "},\\""}}'

    renamed = renames.change(Change("new", None, row))

    assert renamed == Change("old", None, '{"total":0.10000000000000000001,"doc":{"amount": "},\\""}}')
