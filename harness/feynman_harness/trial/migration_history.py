"""What one run of a migration did, as plain data."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from feynman_harness.channels.postgres.sql import first_word, shape
from feynman_harness.report.text import one_line

SCHEMA_WORDS = frozenset({"create", "alter", "drop", "comment", "grant", "revoke", "truncate", "security"})
SCHEMA_WORDS |= {"reindex", "cluster", "vacuum", "refresh"}
ROUTINE_WORDS = frozenset({"do", "call"})


@dataclass(frozen=True)
class TableUse:
    """What a statement did to a table that was there before the migration."""

    table: str
    lock: str
    """The strongest that its transaction held on the table meanwhile, or nothing."""
    scanned: bool = False
    rewritten: bool = False


@dataclass(frozen=True)
class Executed:
    text: str
    name: tuple[str, int] = ("", 1)
    """The shape of the message that it came in, and how many of that shape there had been."""
    index: int = 0
    """Its place in that message."""
    connection: int = 0
    ends: Literal["commit", "rollback", ""] = ""
    """What became of its transaction right after it."""
    changes: bool = False
    uses: tuple[TableUse, ...] = ()
    sqlstate: str = ""
    error: str = ""

    @property
    def changes_schema(self) -> bool:
        return first_word(self.text) in SCHEMA_WORDS

    @property
    def label(self) -> str:
        """Short, and the same in every run."""
        is_routine = first_word(self.text) in ROUTINE_WORDS  # its shape would say nothing
        return one_line(self.text if is_routine else shape(self.text), 120) or "the commit"


@dataclass(frozen=True)
class MigrationRun:
    statements: Sequence[Executed]
    failure: str = ""
    """How its command or the service's start failed, with the end of its log."""
    seconds: float = 0
    ready_at: int | None = None
    """For a service that migrates as it starts: how many statements it had sent when it was ready."""
    other_databases: frozenset[str] = frozenset()

    @property
    def last_error(self) -> Executed | None:
        """A statement in a transaction that has already failed is no cause."""
        return next((s for s in reversed(self.statements) if s.error and s.sqlstate != "25P02"), None)

    def transactions(self) -> Iterator[list[Executed]]:
        """Those that committed a change, less the ordinary work of a service that is already up."""
        open_ones: defaultdict[int, list[Executed]] = defaultdict(list)
        for place, statement in enumerate(self.statements):
            open_ones[statement.connection].append(statement)
            if statement.ends:
                ended = open_ones.pop(statement.connection)
                is_late = self.ready_at is not None and place >= self.ready_at
                matters = any(s.changes and (s.changes_schema or not is_late) for s in ended)
                if matters and statement.ends == "commit":
                    yield ended


@dataclass(frozen=True)
class TableDigest:
    rows: int
    values: Mapping[str, str | None]
    """For each column, a digest of its values."""
    by_key: Mapping[str, str | None] = field(default_factory=dict)
    """For each column, a digest of its values together with their rows' keys."""
    filled: Mapping[str, str | None] = field(default_factory=dict)
    """For each column, a digest of how many values are null."""
    key: tuple[str, ...] = ()
    """The primary key's columns, or else the first column."""


@dataclass(frozen=True)
class EndState:
    """A database after a migration."""

    schema: frozenset[str]
    tables: Mapping[str, TableDigest]
    serials: Mapping[str, str] = field(default_factory=dict)
    """For each `table.column` that a sequence fills, or that refers to such a one: the latter's name."""
