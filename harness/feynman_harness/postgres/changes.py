"""Every committed write to every table, captured by triggers. No mapping and no superuser is needed.

Triggers rather than logical decoding: they work on any `--postgres` server, see unlogged tables, and give
whole rows. The log is written in the service's own transaction, so what rolls back never appears in it.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Literal, Protocol

from psycopg import sql

from feynman_harness.postgres.database import Database
from feynman_harness.postgres.undo import UndoLog

# BullMQ's tables are a transport, like Redis: what it carries shows in what the job then does.
ALWAYS_IGNORED = ("bullmq.*",)
VACUUM_EVERY = 2000

# row_to_json, since to_jsonb would fail the service's write of a json column that holds \u0000.
INSTALL = """
create schema feynman_changes;
create unlogged table feynman_changes.log (
    id bigint generated always as identity, name text, before text, after text,
    transaction text default pg_current_xact_id()::text, backend int default pg_backend_pid(),
    relation oid, old_record text, new_record text);
create function feynman_changes.capture() returns trigger language plpgsql security definer
set timezone = 'UTC' set extra_float_digits = 1 set intervalstyle = 'iso_8601' set bytea_output = 'hex'
set datestyle = 'iso' as $$
declare
    undoable boolean := tg_argv[1];
begin
    if tg_op = 'TRUNCATE' then
        execute format('insert into feynman_changes.log (name, before, relation, old_record)'
            ' select $1, row_to_json(t.*)::text, $2, (t.*)::text from only %s t', tg_relid::regclass)
            using tg_argv[0], tg_relid;
    else
        insert into feynman_changes.log (name, before, after, relation, old_record, new_record)
        values (tg_argv[0],
            case when tg_op <> 'INSERT' then row_to_json(old)::text end,
            case when tg_op <> 'DELETE' then row_to_json(new)::text end,
            tg_relid,
            case when undoable and tg_op <> 'INSERT' then old::text end,
            case when undoable and tg_op <> 'DELETE' then new::text end);
    end if;
    return null;
end $$
"""

WATCH = """
create trigger feynman_rows after insert or update or delete on {table}
    for each row execute function feynman_changes.capture({name}, {undoable});
create trigger feynman_truncate before truncate on {table}
    for each statement execute function feynman_changes.capture({name}, {undoable});
alter table {table} enable always trigger feynman_rows, enable always trigger feynman_truncate;
insert into feynman_changes.log (name, after, backend)
    select {name}, row_to_json(t.*)::text, 0 from only {table} t where {is_new}
"""

# A partition goes by its parent's name, and a table in `public` by its own alone.
NAMES = """
with named as (
    select c.oid, c.relkind, n.nspname, c.relname,
           concat(nullif(rn.nspname, 'public') || '.', root.relname) as name
    from pg_class c join pg_namespace n on n.oid = c.relnamespace
    join pg_class root on root.oid = coalesce(pg_partition_root(c.oid), c.oid)
    join pg_namespace rn on rn.oid = root.relnamespace
    where c.relkind in ('r', 'p') and n.nspname !~ '^(pg_|information_schema$|feynman_changes$)')
"""

UNWATCHED = f"""{NAMES}
select nspname, relname, name,
       pg_has_role((select relowner from pg_class where oid = named.oid), 'usage') as is_ours
from named
where relkind = 'r'
  and not exists (select from pg_trigger where tgrelid = named.oid and tgname = 'feynman_rows')
"""

SERIALS = f"""{NAMES},
serial as (
    select attrelid, attnum, name || '.' || attname as name
    from pg_attribute join named on named.oid = attrelid
    left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
    where not attisdropped and (attidentity <> '' or pg_get_expr(adbin, adrelid) ^@ 'nextval('))
select name, name as source from serial
union
select named.name || '.' || a.attname, serial.name
from pg_constraint c cross join unnest(conkey, confkey) as pair(own, other)
join named on named.oid = conrelid
join pg_attribute a on (a.attrelid, a.attnum) = (conrelid, own)
join serial on (serial.attrelid, serial.attnum) = (confrelid, other)
where contype = 'f'
"""

KEYS = f"""{NAMES}
select distinct named.name, coalesce(parent.name, named.name) as identifies,
       array(select attname::text from unnest(conkey) with ordinality as key(number, place)
             join pg_attribute on (attrelid, attnum) = (conrelid, number) order by place) as columns
from pg_constraint join named on named.oid = conrelid left join named parent on parent.oid = confrelid
where contype in ('p', 'f')
"""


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

    Only a log that is `undoable` can put rows back. It watches every table, and remembers every change.
    """

    def __init__(self, db: Database, ignore: Iterable[str] = (), *, undoable: bool = False) -> None:
        self._db = db
        self._ignore = () if undoable else (*ALWAYS_IGNORED, *ignore)
        self._undoable = undoable
        self._undo_log = UndoLog(db)
        self._dead_rows = 0
        self.out_of_reach: set[str] = set()
        """Tables of another role, which cannot be given a trigger."""
        db.execute(INSTALL)
        self._watch(is_new=False)

    def watch_new_tables(self) -> bool:
        """Capture tables made since the start too, with their rows as inserts. True if there were any."""
        return self._watch(is_new=True)

    def drain(self) -> list[Change]:
        """What has been committed since the last call, in the order in which it was written."""
        rows = self._db.rows("delete from feynman_changes.log returning *")
        self._dead_rows += len(rows)
        if self._dead_rows > VACUUM_EVERY:  # or each drain would read all that was ever logged
            self._db.execute("vacuum (truncate false) feynman_changes.log")
            self._dead_rows = 0
        rows.sort(key=lambda row: row["id"])
        if self._undoable:
            self._undo_log.add(rows)
        return [Change(r["name"], r["before"], r["after"], r["transaction"], r["backend"]) for r in rows]

    def position(self) -> Any:
        return self._undo_log.position()

    def undo(self, position: Any, keep: Collection[str] = ()) -> bool:
        self.drain()
        return self._undoable and self._undo_log.undo(position, keep)

    def skip_sequence_values(self) -> None:
        """Leave a gap in every sequence, as a transaction does that is rolled back."""
        self._undo_log.skip_sequence_values()

    def keys(self) -> list[Key]:
        """Every primary and foreign key."""
        return [Key(r["name"], tuple(r["columns"]), r["identifies"]) for r in self._db.rows(KEYS)]

    def tables(self) -> set[str]:
        return {row["name"] for row in self._db.rows(f"{NAMES} select name from named")}

    def serial_columns(self) -> dict[str, str]:
        """For each `table.column` that a sequence fills, or that refers to such a one: the latter's name."""
        return {row["name"]: row["source"] for row in self._db.rows(SERIALS)}

    def _watch(self, *, is_new: bool) -> bool:
        tables = [
            row
            for row in self._db.rows(UNWATCHED)
            if not any(fnmatchcase(row["name"], pattern) for pattern in self._ignore)
        ]
        self.out_of_reach |= {row["name"] for row in tables if not row["is_ours"]}
        tables = [row for row in tables if row["is_ours"]]
        options = {"is_new": is_new, "undoable": str(self._undoable)}
        # One transaction a table: holding several locks could deadlock with the running service.
        for row in tables:
            table = sql.Identifier(row["nspname"], row["relname"])
            self._db.execute(sql.SQL(WATCH).format(table=table, **options, name=row["name"]))
        return bool(tables)


def net_effect(changes: Iterable[Change]) -> list[Change]:
    """One change a row, from its first state to its last. A row that ends as it began has none."""
    rows: list[Change] = []
    latest: dict[tuple[str, str | None], list[int]] = {}  # by content, so tables need no primary key
    for change in changes:
        if change.before is not None and (known := latest.get((change.table, change.before))):
            index = known.pop()
            rows[index] = Change(change.table, rows[index].before, change.after)
        else:
            index = len(rows)
            rows.append(change)
        latest.setdefault((change.table, change.after), []).append(index)
    return [row for row in rows if row.before != row.after]
