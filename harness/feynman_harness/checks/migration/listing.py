"""A migration's statements, as the report lists them."""

from collections.abc import Iterator
from itertools import groupby

from feynman_harness.oracles.migration_locks import BLOCKS_WRITES, is_blocking, lock_in_words
from feynman_harness.postgres.table_use import WEAKEST_FIRST
from feynman_harness.report.migration_records import MigrationStatement, TableLock
from feynman_harness.report.text import shorten
from feynman_harness.trial.migration_history import Executed, MigrationRun, TableUse


def listed(run: MigrationRun) -> Iterator[MigrationStatement]:
    """Those that change something, block or fail. A tool's questions to the catalogue would bury them."""
    numbers = {id(s): number for number, group in enumerate(run.transactions(), 1) for s in group}
    failed = run.last_error if run.failure else None
    shown = [s for s in run.statements if s.changes or s is failed or any(map(is_blocking, s.uses))]
    held: set[tuple[int, str, str]] = set()
    for _, group in groupby(
        shown, key=lambda statement: (statement.name[0], statement.index, statement.label)
    ):
        first, *others = group
        number, tables = numbers.get(id(first), 0), []
        for use in _tables(first):  # a long transaction would repeat all its locks at every statement
            if use.scanned or (number, use.table, use.lock) not in held or use.table in first.text:
                tables.append(use)
            held.add((number, use.table, use.lock))
        yield MigrationStatement(
            sql=shorten(first.text, 1000) or "COMMIT",
            transaction=number,
            count=1 + len(others),
            tables=tables,
            error=first.error,
        )


def _tables(statement: Executed) -> Iterator[TableLock]:
    def weight(use: TableUse) -> tuple[bool, bool, bool, int]:
        return is_blocking(use), use.rewritten, use.scanned, ("", *WEAKEST_FIRST).index(use.lock)

    for table, uses in groupby(sorted(statement.uses, key=lambda use: use.table), key=lambda use: use.table):
        use = max(uses, key=weight)
        if use.scanned or use.lock not in ("AccessShareLock", "RowShareLock"):
            yield TableLock(
                table=table,
                lock=lock_in_words(use.lock),
                blocks_writes=use.lock in BLOCKS_WRITES,
                scanned=use.scanned,
                rewritten=use.rewritten,
            )
