"""Putting rows back while the service runs. It costs as much as the rows that changed, whatever the table's size."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg import sql

from feynman_harness.postgres.database import Database

TABLES = """
select c.oid, c.oid::regclass::text as name,
       string_agg(quote_ident(attname), ',' order by attnum) filter (where attgenerated = '') as columns,
       string_agg(quote_ident(attname), ',' order by attnum) filter (where attnum = any(conkey)) as key
from pg_class c join pg_attribute on attrelid = c.oid and attnum > 0 and not attisdropped
left join pg_constraint on conrelid = c.oid and contype = 'p'
where relkind = 'r' and relpersistence <> 't' and c.oid >= 16384 group by c.oid"""
SEQUENCES = """
select seqrelid, pg_sequence_last_value(seqrelid) as value, seqstart,
       (select min(refobjid) from pg_depend where objid = seqrelid and deptype in ('a', 'i')) as owner
from pg_sequence join pg_class c on c.oid = seqrelid
where relpersistence <> 't' and relnamespace <> 'feynman_changes'::regnamespace"""
SKIP = f"select nextval(seqrelid) from ({SEQUENCES}) as sequence, generate_series(1, 7)"
# With this role the service's own triggers and its foreign keys stay still.
BEGIN = "set local session_replication_role = replica; set local lock_timeout = '5s'"
DELETE_BY_KEY = "delete from only {name} where ({key}) in (select {key} from unnest(%s::text[]::{name}[]))"
DELETE_ONE = """
delete from only {name} where ctid =
    (select ctid from only {name} as stored where (stored.*)::text = (%s::text::{name})::text limit 1)"""
INSERT = """
insert into {name} ({columns}) overriding system value select {columns} from unnest(%s::text[]::{name}[])"""


@dataclass(frozen=True)
class Position:
    writes: int
    tables: Mapping[int, dict[str, Any]]
    sequences: Mapping[int, int | None]


class UndoLog:
    """Keeps each row as PostgreSQL writes a record in text, which unlike JSON loses nothing."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._writes: list[dict[str, Any]] = []
        self._names: dict[int, str] = {}

    def add(self, writes: Iterable[dict[str, Any]]) -> None:
        for write in writes:
            self._writes.append(write)
            self._names[write["relation"]] = write["name"]

    def position(self) -> Position:
        sequences = {row["seqrelid"]: row["value"] for row in self._db.rows(SEQUENCES)}
        return Position(len(self._writes), self._tables(), sequences)

    def undo(self, position: Position, keep: Collection[str]) -> bool:
        """False if the schema has changed, or the role may not switch triggers off."""
        if self._tables() != position.tables:
            return False
        # For each record, how many more copies of it there are now than there were.
        surplus: defaultdict[int, Counter[str]] = defaultdict(Counter)
        for write in self._writes[position.writes :]:
            if write["name"] not in keep and write["relation"] in position.tables:
                surplus[write["relation"]].update(filter(None, [write["new_record"]]))
                surplus[write["relation"]].subtract(filter(None, [write["old_record"]]))
        try:
            with self._db.connection.transaction():
                self._db.execute(BEGIN)
                for relation, records in surplus.items():
                    self._put_back(position.tables[relation], records)
                self._db.execute("delete from feynman_changes.log where backend = pg_backend_pid()")
                self._rewind_sequences(position, keep)
        except psycopg.Error:
            return False
        del self._writes[position.writes :]
        return True

    def skip_sequence_values(self) -> None:
        with suppress(psycopg.errors.SequenceGeneratorLimitExceeded):
            self._db.execute(SKIP)

    def _put_back(self, table: dict[str, Any], surplus: Counter[str]) -> None:
        def run(statement: str, parameter: object) -> None:
            names = {
                part: sql.SQL((table[part] or "").replace("%", "%%")) for part in ("name", "columns", "key")
            }
            self._db.execute(sql.SQL(statement).format(**names), [parameter])

        added, removed = list(surplus.elements()), list((-surplus).elements())
        if added and table["key"]:
            run(DELETE_BY_KEY, added)
        else:
            for record in added:
                run(DELETE_ONE, record)
        if removed:
            run(INSERT, removed)

    def _rewind_sequences(self, position: Position, keep: Collection[str]) -> None:
        for row in self._db.rows(SEQUENCES):
            value = position.sequences.get(row["seqrelid"], row["value"])
            if value != row["value"] and self._names.get(row["owner"]) not in keep:
                start = row["seqstart"] if value is None else value
                self._db.execute(
                    "select setval(%s::oid, %s, %s)", [row["seqrelid"], start, value is not None]
                )

    def _tables(self) -> dict[int, dict[str, Any]]:
        return {row["oid"]: row for row in self._db.rows(TABLES)}
