"""The triggers that log each write to one database.

Triggers rather than logical decoding: they work on any `--postgres` server, see unlogged tables, and give
whole rows. The log is written in the service's own transaction, so what rolls back never appears in it.
"""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from psycopg import sql

from feynman_harness.postgres.database import Database
from feynman_harness.postgres.undo import UndoLog

VACUUM_EVERY = 2000
VIRTUAL = "v"  # the kind of generated column that PostgreSQL 18 computes when it is read

# row_to_json, since to_jsonb would fail the service's write of a json column that holds \u0000.
INSTALL = """
create schema feynman_changes;
create unlogged table feynman_changes.log (
    id bigint generated always as identity, name text, before text, after text,
    transaction text default pg_current_xact_id()::text, backend int default pg_backend_pid(),
    relation oid, old_record text, new_record text, json_nulls text[]);
create function feynman_changes.capture() returns trigger language plpgsql security definer
set timezone = 'UTC' set extra_float_digits = 1 set intervalstyle = 'iso_8601' set bytea_output = 'hex'
set datestyle = 'iso' as $$
declare
    undoable boolean := tg_argv[1];
    whole_row text;
    sees_all text;
    json_nulls text[];
    question text;
begin
    if tg_argv[3]::boolean and tg_op in ('INSERT', 'UPDATE') then  -- row_to_json shows both nulls alike
        select 'select array_remove(array[' || string_agg(format(
            'case when ($1).%I::text = ''null'' then %L end', attname, attname), ',') || '], null)' into question
        from pg_attribute where attrelid = tg_relid and atttypid in ('json'::regtype, 'jsonb'::regtype);
        execute coalesce(question, 'select null') into json_nulls using new;
    end if;
    if tg_op = 'TRUNCATE' then
        sees_all := coalesce(current_setting('feynman.sees_all', true), '');
        perform set_config('feynman.sees_all', 'on', true);
        execute format('insert into feynman_changes.log (name, before, relation, old_record)'
            ' select $1, row_to_json(t.*)::text, $2, (t.*)::text from only %s t', tg_relid::regclass)
            using tg_argv[0], tg_relid;
        perform set_config('feynman.sees_all', sees_all, true);
    elsif tg_argv[2]::boolean then  -- a trigger is shown null for a virtual column
        select format('row(%s)::%s', string_agg(
            case when attgenerated = '' then quote_ident(attname) else pg_get_expr(adbin, adrelid) end,
            ',' order by attnum), tg_relid::regclass) into whole_row
        from pg_attribute left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
        where attrelid = tg_relid and attnum > 0 and not attisdropped;
        execute format('insert into feynman_changes.log (name, before, after, relation, old_record, new_record)'
            ' select $3, row_to_json(o)::text, row_to_json(n)::text, $4, o::text, n::text from (select'
            ' (select %1$s from (select ($1).*) t where $5) o, (select %1$s from (select ($2).*) t where $6) n) r',
            whole_row) using old, new, tg_argv[0], tg_relid, tg_op <> 'INSERT', tg_op <> 'DELETE';
    else
        insert into feynman_changes.log (name, before, after, relation, old_record, new_record, json_nulls)
        values (tg_argv[0],
            case when tg_op <> 'INSERT' then row_to_json(old)::text end,
            case when tg_op <> 'DELETE' then row_to_json(new)::text end,
            tg_relid,
            case when undoable and tg_op <> 'INSERT' then old::text end,
            case when undoable and tg_op <> 'DELETE' then new::text end,
            json_nulls);
    end if;
    return null;
end $$
"""

WATCH = """
create trigger feynman_rows after insert or update or delete on {table}
    for each row execute function feynman_changes.capture({name}, {undoable}, {computes}, {tells_nulls});
create trigger feynman_truncate before truncate on {table}
    for each statement execute function feynman_changes.capture({name}, {undoable}, {computes}, {tells_nulls});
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
       pg_has_role((select relowner from pg_class where oid = named.oid), 'usage') as is_ours,
       exists (select from pg_attribute where attrelid = named.oid and attgenerated = %s) as has_virtual_columns,
       exists (select from pg_attribute where attrelid = named.oid and not attnotnull
               and atttypid in ('json'::regtype, 'jsonb'::regtype)) as has_two_nulls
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


class Capture:
    """`prefix` goes before the name of each of this database's tables."""

    def __init__(self, db: Database, prefix: str, ignore: Sequence[str], undoable: bool) -> None:
        self.db = db
        self.prefix = prefix
        self.undo_log = UndoLog(db)
        self.out_of_reach: set[str] = set()
        self._ignore = ignore
        self._undoable = undoable
        self._dead_rows = 0
        db.execute(INSTALL)

    def watch(self, *, is_new: bool) -> bool:
        """Give triggers to the tables that have none. The rows of a new one count as inserts."""
        tables = []
        for row in self.db.rows(UNWATCHED, [VIRTUAL]):
            row["name"] = self.prefix + row["name"]
            if any(fnmatchcase(row["name"], pattern) for pattern in self._ignore):
                continue
            if row["is_ours"]:
                tables.append(row)
            else:
                self.out_of_reach.add(row["name"])
        # One transaction a table: holding several locks could deadlock with the running service.
        for row in tables:
            options = {"undoable": str(self._undoable), "computes": str(row["has_virtual_columns"])}
            options["tells_nulls"] = str(row["has_two_nulls"] and not self._undoable)
            table = sql.Identifier(row["nspname"], row["relname"])
            self.db.execute(sql.SQL(WATCH).format(table=table, name=row["name"], is_new=is_new, **options))
        return bool(tables)

    def drain(self) -> list[dict[str, Any]]:
        rows = self.db.rows("delete from feynman_changes.log returning *")
        self._dead_rows += len(rows)
        if self._dead_rows > VACUUM_EVERY:  # or each drain would read all that was ever logged
            self.db.execute("vacuum (truncate false) feynman_changes.log")
            self._dead_rows = 0
        rows.sort(key=lambda row: row["id"])
        if self._undoable:
            self.undo_log.add(rows)
        return rows
