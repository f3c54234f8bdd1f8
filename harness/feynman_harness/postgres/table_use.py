"""PostgreSQL's own account of what a transaction has done to each table: its locks, scans and rewrites."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from psycopg import sql

from feynman_harness.postgres.database import Database

LOOK_SQLSTATE = "FM001"
WEAKEST_FIRST = (
    *("AccessShareLock", "RowShareLock", "RowExclusiveLock", "ShareUpdateExclusiveLock"),
    *("ShareLock", "ShareRowExclusiveLock", "ExclusiveLock", "AccessExclusiveLock"),
)
LOOK = """(
with held as materialized (
    select relation, array_agg(mode) as modes from pg_catalog.pg_locks
    where pid = pg_catalog.pg_backend_pid() and locktype = 'relation' group by relation)
select json_build_array(pg_current_xact_id_if_assigned() is not null, json_object_agg(c.oid, json_build_array(
    modes, (select json_object_agg(part, json_build_array(
                pg_relation_filenode(part), pg_stat_get_xact_numscans(part), pg_stat_get_xact_tuples_returned(part)))
            from (select c.oid union all select indexrelid from pg_catalog.pg_index where indrelid = c.oid) p(part))
    )))::text
from pg_catalog.pg_class c left join held on relation = c.oid where c.oid = any('{%s}'::oid[]))"""
# A DO block or a procedure is one statement to its client. These look between the commands inside it.
LOOK_INSIDE_ROUTINES = """
create schema feynman_looks;
create function feynman_looks.look() returns event_trigger language plpgsql as $feynman$
begin raise info using errcode = '{code}', hint = tg_event, message = {look}; end $feynman$;
create event trigger feynman_look_before on ddl_command_start execute function feynman_looks.look();
create event trigger feynman_look_after on ddl_command_end execute function feynman_looks.look()"""
# On ten rows the planner reads a whole table where on ten million it would use an index.
PLAN_AS_IF_LARGE = "alter database {0} set enable_seqscan = off; alter database {0} set jit = off"
PLAN_AS_USUAL = "alter database {0} reset enable_seqscan; alter database {0} reset jit"


class Counts(NamedTuple):
    """Of a table or one of its indexes."""

    file: int | None
    scans: int
    rows: int


@dataclass(frozen=True)
class TableState:
    lock: str
    """The strongest that the transaction holds, or nothing."""
    parts: dict[int, Counts]


@dataclass(frozen=True)
class Look:
    has_written: bool
    tables: dict[int, TableState]

    @classmethod
    def parse(cls, answer: bytes) -> "Look":
        has_written, found = json.loads(answer)
        tables = {}
        for oid, (modes, parts) in (found or {}).items():
            lock = max(set(modes or ()).intersection(WEAKEST_FIRST), key=WEAKEST_FIRST.index, default="")
            tables[int(oid)] = TableState(
                lock, {int(part): Counts(*counts) for part, counts in parts.items()}
            )
        return cls(has_written, tables)


def look_at(tables: Collection[int]) -> str:
    """An SQL expression whose value `Look.parse` reads."""
    return LOOK % ",".join(map(str, tables))


@contextmanager
def planning_as_if_large(db: Database) -> Iterator[None]:
    db.execute(sql.SQL(PLAN_AS_IF_LARGE).format(sql.Identifier(db.name)))
    yield
    db.execute(sql.SQL(PLAN_AS_USUAL).format(sql.Identifier(db.name)))


@contextmanager
def looking_inside_routines(db: Database, look: str) -> Iterator[None]:
    """It takes a superuser."""
    db.execute(LOOK_INSIDE_ROUTINES.format(code=LOOK_SQLSTATE, look=look))
    yield
    db.execute("drop schema if exists feynman_looks cascade")
