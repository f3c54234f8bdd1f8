"""A database's tables, columns and constraints, with the ids by which PostgreSQL itself knows them.

A clone keeps those ids, so they tell a renamed thing from a new one.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from psycopg import sql

from feynman_harness.postgres.database import Database
from feynman_harness.postgres.version_tables import is_version_table

# A migration may change the database's defaults, and with them how names and values are written.
SAME_WORDING = """
set search_path = public; set timezone = 'UTC'; set datestyle = 'iso'; set intervalstyle = 'postgres';
set extra_float_digits = 1; set bytea_output = 'hex'; set statement_timeout = 0"""
OWN_SCHEMA = "nspname !~ '^(pg_|information_schema$|feynman_)'"

TABLES = f"""
select c.oid, nspname, relname, relkind = 'p' as has_partitions, relispartition,
       (select conkey from pg_constraint where conrelid = c.oid and contype = 'p') as key,
       (select json_agg(json_build_array(
                   attnum, attname, format_type(atttypid, atttypmod), format_type(atttypid, -1),
                   typcategory, attnotnull, atthasdef or attidentity <> '',
                   (select json_object_agg(oid, enumlabel) from pg_enum where enumtypid = atttypid)) order by attnum)
        from pg_attribute join pg_type t on t.oid = atttypid
        where attrelid = c.oid and attnum > 0 and not attisdropped) as columns
from pg_class c join pg_namespace n on n.oid = relnamespace
where relkind in ('r', 'p') and {OWN_SCHEMA} order by nspname, relname
"""
# Uniqueness is read from indexes, since a unique index needs no constraint.
CONSTRAINTS = """
select oid, contype::text as kind, conname as name, conrelid as owner, coalesce(conkey, '{}') as columns,
       confrelid as parent, coalesce(confkey, '{}') as parent_columns, pg_get_constraintdef(oid) as definition,
       case contype when 'c' then pg_get_expr(conbin, conrelid) when 'x' then pg_get_constraintdef(oid)
            else '' end as condition
from pg_constraint where contype in ('c', 'f', 'x') and conparentid = 0 and conislocal and conrelid >= 16384
union all
select indexrelid, 'u', relname, indrelid, array(select unnest(indkey) limit indnkeyatts), 0, '{}',
       pg_get_indexdef(indexrelid),
       concat(pg_get_expr(indexprs, indrelid), ' where ' || pg_get_expr(indpred, indrelid))
from pg_index join pg_class on oid = indexrelid
where indisunique and indisvalid and not relispartition and indrelid >= 16384
order by name
"""
DESCRIPTION = f"""
with space as (select oid, nspname from pg_namespace where {OWN_SCHEMA}),
relation as (select c.* from pg_class c join space on space.oid = relnamespace)
select 'schema ' || nspname as line from space
union all select 'extension ' || extname from pg_extension
union all
select concat(pg_describe_object('pg_class'::regclass, oid, 0), ' ' || pg_get_expr(relpartbound, oid),
              case when relrowsecurity then ' with row security' end,
              case when relkind in ('v', 'm') then ' as ' || pg_get_viewdef(oid) end)
from relation where relkind not in ('i', 'I')
union all
select concat('column ', r.oid::regclass, '.', attname, ' ', format_type(atttypid, atttypmod),
              case when attnotnull then ' not null' end, ' default ' || pg_get_expr(adbin, adrelid))
from relation r join pg_attribute on attrelid = r.oid and attnum > 0 and not attisdropped
left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum) where relkind in ('r', 'p', 'c')
union all
select concat(case when not indisvalid then 'INVALID: ' end, pg_get_indexdef(indexrelid))
from pg_index join relation r on r.oid = indrelid
union all
select concat('constraint ', conname, ' on ', nullif(conrelid, 0)::regclass, ' ', pg_get_constraintdef(c.oid))
from pg_constraint c join space on space.oid = connamespace
union all
select concat(case tgenabled when 'D' then 'DISABLED: ' end,
              case when tgisinternal then 'the checks of ' || r.oid::regclass else pg_get_triggerdef(t.oid) end)
from pg_trigger t join relation r on r.oid = tgrelid where not tgisinternal or tgenabled = 'D'
union all
select concat('function ', p.oid::regprocedure, ' ', left(md5(prosrc), 8))
from pg_proc p join space on space.oid = pronamespace
union all
select concat('enum ', enumtypid::regtype, ' ', array_agg(enumlabel order by enumsortorder))
from pg_enum group by enumtypid
union all
select concat('policy ', polname, ' on ', polrelid::regclass) from pg_policy where polname <> 'feynman_sees_all'
"""


@dataclass(frozen=True)
class Column:
    number: int
    name: str
    type: str
    base_type: str
    """The type without its length or precision."""
    category: str
    """PostgreSQL's letter for it: S for strings, N for numbers."""
    not_null: bool
    has_default: bool
    labels: Mapping[str, str] | None = field(default=None, compare=False)
    """An enum's, by their ids."""


@dataclass(frozen=True)
class Table:
    oid: int
    schema: str
    own_name: str
    columns: tuple[Column, ...]
    key: tuple[int, ...] = ()
    """The numbers of the primary key's columns."""
    has_partitions: bool = False
    is_partition: bool = False

    @property
    def name(self) -> str:
        return self.own_name if self.schema == "public" else f"{self.schema}.{self.own_name}"

    @property
    def rows(self) -> sql.Composed:
        """What to select from: with its partitions, but not the tables that inherit from it."""
        source = sql.SQL("{}" if self.has_partitions else "only {}")
        return source.format(sql.Identifier(self.schema, self.own_name))


@dataclass(frozen=True)
class Constraint:
    oid: int
    kind: str
    """u for unique, f for foreign key, c for check, x for exclusion."""
    name: str
    owner: int
    columns: list[int]
    """0 stands for an expression."""
    parent: int
    parent_columns: list[int]
    definition: str
    condition: str


@dataclass(frozen=True)
class Catalogue:
    tables: Mapping[int, Table]
    """Less the version tables of migration tools."""
    constraints: tuple[Constraint, ...] = ()
    version_tables: tuple[Table, ...] = ()
    description: frozenset[str] = frozenset()
    """The whole schema, a line for each thing, free of ids and owners."""

    @property
    def whole_tables(self) -> list[Table]:
        return [table for table in self.tables.values() if not table.is_partition]


def read_catalogue(db: Database) -> Catalogue:
    db.execute(SAME_WORDING)
    tables = [
        Table(
            row["oid"],
            row["nspname"],
            row["relname"],
            tuple(Column(*column) for column in row["columns"] or ()),
            tuple(row["key"] or ()),
            row["has_partitions"],
            row["relispartition"],
        )
        for row in db.rows(TABLES)
    ]
    return Catalogue(
        {table.oid: table for table in tables if not is_version_table(table.name)},
        tuple(Constraint(**row) for row in db.rows(CONSTRAINTS)),
        tuple(table for table in tables if is_version_table(table.name)),
        frozenset(row["line"] for row in db.rows(DESCRIPTION)),
    )
