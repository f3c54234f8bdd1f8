"""What the migration check leaves in the report."""

from typing import Literal

from feynman_harness.report.record import Record, Status


class TableLock(Record):
    table: str
    lock: str
    """As SQL spells it, such as ACCESS EXCLUSIVE. Empty if it was released before it could be read."""
    blocks_writes: bool
    scanned: bool
    rewritten: bool


class MigrationStatement(Record):
    sql: str
    transaction: int
    """Counted from 1; 0 for a statement that was not committed."""
    count: int = 1
    """How often it ran in a row, with other values."""
    tables: list[TableLock] = []
    """Those that were there before the migration."""
    error: str = ""


class MigrationInterruption(Record):
    what: str
    status: Status
    finding: str | None = None


class MigrationRecord(Record):
    kind: Literal["migration"] = "migration"
    old: str
    new: str
    tables: int
    rows: int
    """In the database that it started from."""
    statements: list[MigrationStatement] = []
    more_statements: int = 0
    interruptions: list[MigrationInterruption] = []
