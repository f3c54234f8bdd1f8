"""The rows and values of one database that another lacks. PostgreSQL does the comparing, whatever their number."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import psycopg
from psycopg.sql import SQL, Composable, Identifier

from feynman_harness.postgres.catalogue import Column, Table
from feynman_harness.postgres.database import Database
from feynman_harness.postgres.successors import Successor

EXAMPLES = 3
LONGEST_VALUE = 200
PIECE_BYTES = 2**20
BEFORE = SQL("pg_temp.feynman_before")


@dataclass(frozen=True)
class Loss:
    kind: Literal["table", "rows", "column", "values"]
    table: str
    column: str
    count: int
    examples: Sequence[dict[str, Any]]
    """As they were."""
    now: Sequence[dict[str, Any]] = ()
    """What stands in the place of each example, where a key tells."""

    @property
    def place(self) -> tuple[str, str, str]:
        return self.kind, self.table, self.column


def digest(db: Database, table: Table, values: Sequence[Composable]) -> tuple[Any, ...]:
    """The number of rows, and a sum of hashes for each value. The order of the rows does not matter."""
    sums = [SQL("sum(hashtextextended(({})::text, 0))").format(value) for value in values]
    query = SQL("select array[{}]::text[] from {}").format(_list([SQL("count(*)"), *sums]), table.rows)
    return tuple(db.value(query))


def count_rows(db: Database, table: Table) -> int:
    return int(digest(db, table, [])[0])


def losses(before: Database, after: Database, successor: Successor) -> list[Loss]:
    """A null is no value, so filling one in loses nothing."""
    old, new, pairs = successor.old, successor.new, successor.columns
    if new is None:
        whole = SQL("select {} from {}").format(_shown(old.columns, "{}"), old.rows)
        count, examples = _sample(before, whole)
        return [Loss("table", old.name, "", count, examples)] if count else []
    if not successor.dropped:
        was = digest(before, old, [_row([Identifier(column.name) for column in pairs])])
        if was == digest(after, new, [_row([Identifier(column.name) for column in pairs.values()])]):
            return []
    _copy_over(before, after, old)
    try:
        return list(_Comparison(after, successor, new).losses())
    finally:
        after.execute(SQL("drop table {}").format(BEFORE))


class _Comparison:
    """`o` is the old table, as text in a temporary table, and `n` the new one."""

    def __init__(self, db: Database, successor: Successor, new: Table) -> None:
        self._db, self._successor, self._new = db, successor, new
        self._old, self._pairs = successor.old, successor.columns
        key = [column for column in self._old.columns if column.number in self._old.key]
        self._key = key if all(column in self._pairs for column in key) else []

    def losses(self) -> Iterator[Loss]:
        rows = self._missing_rows()
        values = [self._changed_values(old, new, bool(rows.count)) for old, new in self._pairs.items()]
        if not self._key and not rows.count and not any(loss.count for loss in values):
            rows = self._mixed_up_rows()
        dropped = [self._dropped_values(column) for column in self._successor.dropped]
        return (loss for loss in (rows, *values, *dropped) if loss.count)

    def _missing_rows(self) -> Loss:
        if not self._key:
            fewer = self._db.value(SQL("select count(*) from {}").format(BEFORE)) - count_rows(
                self._db, self._new
            )
            return Loss(
                "rows", self._old.name, "", max(fewer, 0), self._mixed_up_rows().examples if fewer else []
            )
        query = SQL("select {} from {} o where not exists (select from {} n where {})").format(
            _shown(self._old.columns, "o.{}"), BEFORE, self._new.rows, self._same_key()
        )
        return Loss("rows", self._old.name, "", *_sample(self._db, query))

    def _mixed_up_rows(self) -> Loss:
        """With no key, a row is known by the columns that hold no null and keep their type."""
        whole = [old for old, new in self._pairs.items() if old.type == new.type and not self._has_nulls(old)]
        if not whole:
            return Loss("rows", self._old.name, "", 0, [])
        query = SQL("select {} from (select {} from {} o except all select {} from {} n) o").format(
            _shown(whole, "o.{}"),
            _list([_of("o", column) for column in whole]),
            BEFORE,
            _list([_text(self._pairs[column]) for column in whole]),
            self._new.rows,
        )
        return Loss("rows", self._old.name, "", *_sample(self._db, query))

    def _changed_values(self, old: Column, new: Column, lacks_rows: bool = False) -> Loss:
        found = Loss("values", self._old.name, old.name, 0, [])
        if old in self._key or (lacks_rows and not self._key):
            return found
        found = self._differing(old, new, _with_new_labels(old, new), _text(new))
        if found.count and old.type != new.type:
            with suppress(psycopg.DataError, psycopg.ProgrammingError):  # the types do not convert
                found = self._differing(old, new, *_in_one_type(old, new))
        return found

    def _differing(self, old: Column, new: Column, was: Composable, now: Composable) -> Loss:
        if not self._key:
            query = SQL(
                "select left(value::text, {}) as {} from (select {} as value from {} o where {} is not null"
                " except all select {} from {} n) lost"
            ).format(LONGEST_VALUE, Identifier(old.name), was, BEFORE, _of("o", old), now, self._new.rows)
            return Loss("values", self._old.name, old.name, *_sample(self._db, query))
        query = SQL(
            "select {}, left({}, {}) as feynman_now from {} o join {} n on {}"
            " where {} is not null and {} is distinct from {}"
        ).format(
            *(_shown([*self._key, old], "o.{}"), _text(new), LONGEST_VALUE, BEFORE, self._new.rows),
            *(self._same_key(), _of("o", old), was, now),
        )
        count, examples = _sample(self._db, query)
        after = [row | {old.name: now} for row in examples for now in [row.pop("feynman_now")]]
        return Loss("values", self._old.name, old.name, count, examples, after)

    def _dropped_values(self, old: Column) -> Loss:
        """None is lost if a new column holds them all. A column of one value could agree by chance."""
        query = SQL("select {} from {} o where {} is not null")
        count, examples = _sample(
            self._db, query.format(_shown([*self._key, old], "o.{}"), BEFORE, _of("o", old))
        )
        varies = SQL("select from {} o having min({}) <> max({})").format(BEFORE, *[_of("o", old)] * 2)
        heirs = self._successor.added if count and self._db.exists(varies) else []
        is_kept = any(not self._changed_values(old, heir).count for heir in heirs)
        return Loss("column", self._old.name, old.name, 0 if is_kept else count, examples)

    def _same_key(self) -> Composable:
        return SQL(" and ").join(SQL("{} = {}").format(_of("o", c), _text(self._pairs[c])) for c in self._key)

    def _has_nulls(self, column: Column) -> bool:
        return self._db.exists(
            SQL("select from {} o where {} is null limit 1").format(BEFORE, _of("o", column))
        )


def _with_new_labels(old: Column, new: Column) -> Composable:
    """The old value, but for an enum's labels that were renamed."""
    was, now = old.labels or {}, new.labels or {}
    cases = [SQL("when {} then {}").format(was[oid], now[oid]) for oid in was.keys() & now.keys()]
    value = _of("o", old)
    return SQL("case {} {} else {} end").format(value, SQL(" ").join(cases), value) if cases else value


def _in_one_type(old: Column, new: Column) -> tuple[Composable, Composable]:
    """A value is kept if it converts back to what it was, or if it was text that the new type has only parsed."""
    is_parsed = (old.category == "S" or old.base_type == "json") and new.category not in "SN"
    common = SQL(new.base_type if is_parsed else old.base_type)  # PostgreSQL has quoted it
    return SQL("{}::{}").format(_of("o", old), common), SQL("{}::{}").format(_of("n", new), common)


def _copy_over(source: Database, target: Database, table: Table) -> None:
    columns = _list([SQL("{} text").format(Identifier(column.name)) for column in table.columns])
    target.execute(SQL("create table {} ({})").format(BEFORE, columns))
    select = SQL("copy (select {} from {} n) to stdout").format(
        _list(list(map(_text, table.columns))), table.rows
    )
    with (
        source.connection.cursor().copy(select) as reader,
        target.connection.cursor().copy(SQL("copy {} from stdin").format(BEFORE)) as writer,
    ):
        piece = bytearray()
        for line in reader:
            piece += line
            if len(piece) > PIECE_BYTES:
                writer.write(piece)
                piece = bytearray()
        writer.write(piece)
    target.execute(SQL("analyze {}").format(BEFORE))


def _sample(db: Database, query: Composable) -> tuple[int, list[dict[str, Any]]]:
    """How many rows the query has, and the first few."""
    counted = SQL("select count(*) over () as feynman_count, found.* from ({}) found limit {}")
    rows = db.rows(counted.format(query, EXAMPLES))
    return max((row.pop("feynman_count") for row in rows), default=0), rows


def _shown(columns: Sequence[Column], source: str) -> Composable:
    item = SQL(f"left({source}::text, {LONGEST_VALUE}) as {{}}")
    return _list([item.format(*[Identifier(column.name)] * 2) for column in columns])


def _of(alias: str, column: Column) -> Composable:
    return Identifier(alias, column.name)


def _text(column: Column) -> Composable:
    return SQL('{}::text collate "default"').format(_of("n", column))


def _row(values: Sequence[Composable]) -> Composable:
    return SQL("row({})").format(_list(values))


def _list(items: Sequence[Composable]) -> Composable:
    return SQL(", ").join(items)
