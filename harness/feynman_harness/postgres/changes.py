"""Every committed write to every table of a service's databases. No mapping and no superuser is needed."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from feynman_harness.postgres.capture import KEYS, NAMES, SERIALS, Capture
from feynman_harness.postgres.companions import companions, shared_databases
from feynman_harness.postgres.database import Database

# BullMQ's tables are a transport, like Redis: what it carries shows in what the job then does.
ALWAYS_IGNORED = ("bullmq.*",)


@dataclass(frozen=True)
class Key:
    """These columns of `table` hold the key of a row in `identifies`, which for a primary key is `table`."""

    table: str
    columns: tuple[str, ...]
    identifies: str


@dataclass(frozen=True, slots=True)
class Change:
    """One write to one row, with the row as JSON text before and after it."""

    table: str
    before: str | None
    after: str | None
    transaction: str = field(default="", compare=False)
    backend: int = field(default=0, compare=False)
    """The server's process id for the connection that wrote it; 0 if that is not known."""
    json_nulls: Collection[str] | None = field(default=None, compare=False)
    """The columns of `after` whose null is JSON's and not SQL's. An undoable log does not tell."""

    @property
    def operation(self) -> Literal["insert", "update", "delete"]:
        return "insert" if self.before is None else "delete" if self.after is None else "update"


class Store(Protocol):
    """Somewhere that a service keeps state, which can be watched and put back."""

    def drain(self) -> list[Change]:
        """What has changed since the last call."""

    def position(self) -> Any:
        """A mark for the state as it is now. The service must be idle, and its changes drained."""

    def undo(self, position: Any, keep: Collection[str] = ()) -> bool:
        """Go back to a mark, but for the tables in `keep`. False if that cannot be done."""


class ChangeLog:
    """Starts capturing at once. `ignore` holds patterns of table names, such as `pgboss.*`.

    The table `entries` of a second database, `{database_name}_ledger`, goes by `ledger:entries`.
    Only a log that is `undoable` can put rows back. It watches every table, and remembers every change.
    """

    def __init__(self, db: Database, ignore: Iterable[str] = (), *, undoable: bool = False) -> None:
        self._db = db
        self._ignore = () if undoable else (*ALWAYS_IGNORED, *ignore)
        self._undoable = undoable
        self._captures: dict[str, Capture] = {}
        self._watch(is_new=False)

    @property
    def out_of_reach(self) -> set[str]:
        """What cannot be watched: tables of another role, and `NAME:*` for a database that every copy shares."""
        shared = {f"{name}:*" for name in shared_databases(self._db)}.difference(self._ignore)
        return shared.union(*(capture.out_of_reach for capture in self._captures.values()))

    def watch_new_tables(self) -> bool:
        """Capture tables made since the start too, with their rows as inserts. True if there were any."""
        return self._watch(is_new=True)

    def drain(self) -> list[Change]:
        """What has been committed since the last call, for each database in the order in which it was written."""
        rows = [row for capture in self._captures.values() for row in capture.drain()]
        return [
            Change(r["name"], r["before"], r["after"], r["transaction"], r["backend"], r["json_nulls"])
            for r in rows
        ]

    def remove(self) -> None:
        """Take the triggers and the log away again."""
        while self._captures:
            self._captures.popitem()[1].db.execute("drop schema feynman_changes cascade")

    def position(self) -> Any:
        return {prefix: capture.undo_log.position() for prefix, capture in self._captures.items()}

    def undo(self, position: Any, keep: Collection[str] = ()) -> bool:
        self.drain()
        if not self._undoable or self.databases().keys() != position.keys():
            return False
        return all(self._captures[prefix].undo_log.undo(mark, keep) for prefix, mark in position.items())

    def skip_sequence_values(self) -> None:
        """Leave a gap in every sequence, as a transaction does that is rolled back."""
        for capture in self._captures.values():
            capture.undo_log.skip_sequence_values()

    def keys(self) -> list[Key]:
        """Every primary and foreign key."""
        return [Key(at + r["name"], tuple(r["columns"]), at + r["identifies"]) for at, r in self._ask(KEYS)]

    def tables(self) -> set[str]:
        return {at + row["name"] for at, row in self._ask(f"{NAMES} select name from named")}

    def serial_columns(self) -> dict[str, str]:
        """For each `table.column` that a sequence fills, or that refers to such a one: the latter's name."""
        return {at + row["name"]: at + row["source"] for at, row in self._ask(SERIALS)}

    def _ask(self, query: str) -> Iterator[tuple[str, dict[str, Any]]]:
        return ((at, row) for at, capture in self._captures.items() for row in capture.db.rows(query))

    def databases(self) -> dict[str, Database]:
        """Each by the prefix that its tables' names get."""
        return {"": self._db} | {f"{label}:": db for label, db in companions(self._db).items()}

    def _watch(self, *, is_new: bool) -> bool:
        for prefix, db in self.databases().items():
            if prefix not in self._captures:
                self._captures[prefix] = Capture(db, prefix, self._ignore, self._undoable)
        found = [capture.watch(is_new=is_new) for capture in self._captures.values()]
        return any(found)


def net_effect(changes: Iterable[Change]) -> list[Change]:
    """One change a row, from its first state to its last. A row that ends as it began has none."""
    rows = [
        story[0] if len(story) == 1 else Change(story[0].table, story[0].before, story[-1].after)
        for story in by_row(changes)
    ]
    return [row for row in rows if row.before != row.after]


def by_row(changes: Iterable[Change]) -> list[list[Change]]:
    """The changes to each row, in order."""
    rows: list[list[Change]] = []
    latest: dict[tuple[str, str | None], list[int]] = {}  # by content, so tables need no primary key
    for change in changes:
        if change.before is not None and (known := latest.get((change.table, change.before))):
            index = known.pop()
            rows[index].append(change)
        else:
            index = len(rows)
            rows.append([change])
        latest.setdefault((change.table, change.after), []).append(index)
    return rows
