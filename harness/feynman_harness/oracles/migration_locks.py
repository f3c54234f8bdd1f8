"""MIGRATION-LOCK: no scan or rewrite of an existing table under a lock that blocks writes to it."""

import re
from collections.abc import Iterator

from feynman_harness.oracles.safe_ways import COMMIT_FIRST, safe_way
from feynman_harness.oracles.violation import Violation
from feynman_harness.postgres.table_use import WEAKEST_FIRST, Look, TableState
from feynman_harness.report.text import one_line, shorten
from feynman_harness.trial.migration_history import Executed, MigrationRun, TableUse

LOCK = "MIGRATION-LOCK"
BLOCKS_WRITES = WEAKEST_FIRST[WEAKEST_FIRST.index("ShareLock") :]


def lock_in_words(lock: str) -> str:
    """`AccessExclusiveLock` is ACCESS EXCLUSIVE in SQL and in the manual."""
    return " ".join(re.findall("[A-Z][a-z]+", lock)[:-1]).upper()


def is_blocking(use: TableUse) -> bool:
    return use.lock in BLOCKS_WRITES and (use.scanned or use.rewritten)


def use_between(
    before: Look, after: Look, oid: int, name: str, rows: int, may_be_brief: bool
) -> TableUse | None:
    """What happened to a table of `rows` rows between two looks."""
    if oid not in before.tables or oid not in after.tables:
        return None
    was, now = before.tables[oid], after.tables[oid]
    rebuilt = {
        part for part in now.parts if part in was.parts and now.parts[part].file != was.parts[part].file
    }
    # VACUUM FULL and REINDEX DATABASE have committed, and so let go of their locks, by the time that we look.
    implied = "AccessExclusiveLock" if oid in rebuilt else "ShareLock" if rebuilt else ""
    lock = max(filter(None, [now.lock, implied]), key=WEAKEST_FIRST.index, default="")
    scanned = bool(rebuilt) or _was_scanned(was, now, oid, rows, may_be_brief)
    return TableUse(name, lock, scanned, oid in rebuilt) if lock or scanned else None


def _was_scanned(was: TableState, now: TableState, oid: int, rows: int, may_be_brief: bool) -> bool:
    """A query that stops at one row, found by its key or by LIMIT 1, is as quick on a table of any size."""
    for part, counts in now.parts.items():
        earlier = was.parts.get(part)
        scans = counts.scans - (earlier.scans if earlier else 0)
        read = counts.rows - (earlier.rows if earlier else 0)
        if scans > 0 and (not may_be_brief or read > scans or (part == oid and rows <= 1)):
            return True
    return False


def judge(run: MigrationRun) -> Iterator[Violation]:
    holders: dict[tuple[int, str, str], Executed] = {}
    for statement in run.statements:
        for use in statement.uses:
            if use.lock in BLOCKS_WRITES:
                holders.setdefault((statement.connection, use.table, use.lock), statement)
        if blocking := list(filter(is_blocking, statement.uses)):
            worst = max(blocking, key=lambda use: (use.rewritten, WEAKEST_FIRST.index(use.lock)))
            yield _violation(statement, worst, holders[statement.connection, worst.table, worst.lock])
        if statement.ends:
            holders = {key: holder for key, holder in holders.items() if key[0] != statement.connection}


def scans_elsewhere(run: MigrationRun) -> Iterator[str]:
    """A scan of one table keeps the lock on another for as long. Whether that is long, only its size tells."""
    for statement in run.statements:
        locked = {use.table for use in statement.uses if use.lock in BLOCKS_WRITES}
        scanned = {use.table for use in statement.uses if use.scanned}
        if locked and scanned and not any(map(is_blocking, statement.uses)) and locked - scanned:
            yield (
                f"Writes to {', '.join(sorted(locked - scanned))} wait while this scans "
                f"{', '.join(sorted(scanned))}: {statement.label}"
            )


def _violation(statement: Executed, use: TableUse, holder: Executed) -> Violation:
    blocked = "reads and writes" if use.lock == "AccessExclusiveLock" else "writes"
    act = "rewrites" if use.rewritten else "scans"
    lines = [f"Statement: {shorten(statement.text, 1000)}"]
    advice = safe_way(statement.text, rewrites=use.rewritten)
    if holder is not statement:
        lines.append(f"The lock was taken earlier in its transaction, by: {one_line(holder.text, 200)}")
    lines.append(f"Safe way: {advice or COMMIT_FIRST}")
    what = f"{use.table} is locked against {blocked} ({lock_in_words(use.lock)}) while this {act} it: {statement.label}"
    cause = f"{use.table} locked during {statement.label}"
    return Violation(LOCK, what, "\n".join(lines), "blocking", frozenset({cause}))
