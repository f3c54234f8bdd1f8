"""What became of each table and column in a migration."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

from feynman_harness.postgres.catalogue import Catalogue, Column, Table
from feynman_harness.postgres.changes import Change

T = TypeVar("T")

_read_json = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode
_BETWEEN_MEMBERS = re.compile(r"[\s{:,]*")


@dataclass(frozen=True)
class Successor:
    old: Table
    new: Table | None
    columns: Mapping[Column, Column]
    """The old table's columns that have a successor."""

    @property
    def dropped(self) -> list[Column]:
        return [column for column in self.old.columns if column not in self.columns]

    @property
    def added(self) -> list[Column]:
        return [c for c in self.new.columns if c not in self.columns.values()] if self.new else []

    def numbers(self, old: list[int]) -> list[int] | None:
        """The successors of these columns. None if one has none."""
        new = {0: 0} | {before.number: after.number for before, after in self.columns.items()}
        return [new[number] for number in old] if new.keys() >= set(old) else None


def successors(before: Catalogue, after: Catalogue, *, names_first: bool = False) -> dict[int, Successor]:
    """By id, and failing that by name: what is dropped and made again succeeds itself.

    With `names_first`, a new thing that takes over a name wins against the old one that gave it up.
    """
    fresh = {table.name: table for oid, table in after.tables.items() if oid not in before.tables}
    found = {}
    for old in before.whole_tables:
        new = _either(after.tables.get(old.oid), fresh.get(old.name), names_first)
        known = {column.number for column in old.columns} if new and new.oid == old.oid else set()
        by_number = {c.number: c for c in new.columns if c.number in known} if new else {}
        by_name = {c.name: c for c in new.columns if c.number not in known} if new else {}
        pairs = ((c, _either(by_number.get(c.number), by_name.get(c.name), names_first)) for c in old.columns)
        found[old.oid] = Successor(old, new, {column: heir for column, heir in pairs if heir})
    return found


def _either(by_id: T | None, by_name: T | None, names_first: bool) -> T | None:
    return (by_name or by_id) if names_first else (by_id or by_name)


@dataclass(frozen=True)
class Renames:
    """Gives the rows of a migrated database the names that they had before."""

    tables: Mapping[str, str] = field(default_factory=dict)
    columns: Mapping[str, Mapping[str, str | None]] = field(default_factory=dict)
    """By a table's new name, and then a column's. None leaves the column out."""

    @classmethod
    def between(cls, before: Catalogue, after: Catalogue, *, without_new_columns: bool = False) -> "Renames":
        tables, columns = {}, {}
        for one in successors(before, after, names_first=True).values():
            if one.new:
                tables[one.new.name] = one.old.name
                names: dict[str, str | None] = {c.name: None for c in one.added if without_new_columns}
                names |= {new.name: old.name for old, new in one.columns.items() if new.name != old.name}
                columns[one.new.name] = names
        return cls(tables, columns)

    def table(self, name: str) -> str:
        return self.tables.get(name, name)

    def column(self, table: str, name: str) -> str | None:
        return self.columns.get(table, {}).get(name, name)

    def change(self, change: Change) -> Change:
        if not self.tables:
            return change
        before, after = (row and self._row(change.table, row) for row in (change.before, change.after))
        return replace(change, table=self.table(change.table), before=before, after=after)

    def _row(self, table: str, row: str) -> str:
        if not self.columns.get(table):
            return row
        members = ((self.column(table, name), value) for name, value in _members(row))
        return "{" + ",".join(f"{json.dumps(name)}:{value}" for name, value in members if name) + "}"


def _members(row: str) -> Iterator[tuple[str, str]]:
    """Each value stays the text that it is, since parsing would round its numbers."""

    def skip(place: int) -> int:
        return _BETWEEN_MEMBERS.match(row, place).end()  # type: ignore[union-attr]

    place = skip(0)
    while row[place] != "}":
        name, place = _read_json(row, place)
        start = len(row) - len(row[place:].lstrip(": "))
        _, place = _read_json(row, start)
        yield name, row[start:place]
        place = skip(place)
