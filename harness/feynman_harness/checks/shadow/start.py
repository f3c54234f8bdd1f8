"""The rows that each variant starts from. A set-up that loses or changes some must not go unseen."""

import time
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import psutil
from psycopg import sql

from feynman_harness.checks.shadow.instance import Instance
from feynman_harness.compare.observation import START, Observation, Row, Window, row_of
from feynman_harness.postgres.capture import NAMES
from feynman_harness.postgres.changes import ALWAYS_IGNORED, Change
from feynman_harness.postgres.database import Database
from feynman_harness.postgres.version_tables import is_version_table
from feynman_harness.scenario.case import Case

THE_START = Case("before the first request", "", "")
MOST_ROWS = 20_000
"""A larger table is compared by its number of rows and a digest of each column."""
HEAD_START_SECONDS = 30
"""Another worker of this run may have made the template before this process began."""

TABLES = f"""{NAMES}
select name, nspname, relname,
       array(select attname::text from pg_attribute where attrelid = oid and attnum > 0 and not attisdropped
             order by attnum)
       as columns
from named where relkind = 'r' and has_table_privilege(oid, 'select') order by name, nspname, relname
"""
DIGEST = "md5(sum(hashtextextended({}::text, 0))::text)"
SIZE_AND_DIGEST = f"select count(*), {DIGEST.format('(t.*)')} from only {{}} t"


class Part(NamedTuple):
    """A table, or one partition of it."""

    db: Database
    identifier: sql.Identifier
    columns: list[str]
    """By the names that they had before any migration."""
    rows: int
    digest: str | None


class Start:
    """Reads only the tables that are not the very same in the first instances that it is shown."""

    def __init__(self, *, reads_tables: bool = True) -> None:
        self._is_large: dict[str, bool] | None = None if reads_tables else {}

    def observe(self, instances: Sequence[Instance]) -> list[Observation]:
        catalogues = [_catalogue(instance) for instance in instances]
        if self._is_large is None:
            self._is_large = {}
            for name in sorted(set[str]().union(*catalogues)):
                tables = [catalogue.get(name, []) for catalogue in catalogues]
                if len({repr([part[2:] for part in parts]) for parts in tables}) > 1:
                    self._is_large[name] = max(sum(p.rows for p in parts) for parts in tables) > MOST_ROWS
        window = Window(psutil.Process().create_time() - HEAD_START_SECONDS, time.time(), time.time(), True)
        observations = []
        for instance, catalogue in zip(instances, catalogues, strict=True):
            seen = Observation(0, window=window)
            for name, is_large in self._is_large.items():
                rows = [row for part in catalogue.get(name, []) for row in _rows(part, is_large)]
                seen.writes[name, START] = rows
            for change in instance.first_keys:
                seen.writes.setdefault((change.table, START), []).append(row_of(change))
            observations.append(seen)
        return observations


def unwatched_digests(instance: Instance) -> dict[str, str]:
    """For each table that cannot be given a trigger, something that changes when its rows do."""
    catalogue = _catalogue(instance, instance.rows.out_of_reach)
    return {name: repr([part[2:] for part in parts]) for name, parts in catalogue.items()}


def _catalogue(instance: Instance, only: Collection[str] | None = None) -> dict[str, list[Part]]:
    """The tables that have rows."""
    ignored = (*ALWAYS_IGNORED, *instance.ignored_tables)
    catalogue: dict[str, list[Part]] = {}
    for prefix, db in instance.rows.databases().items():
        for table in db.rows(TABLES):
            name, identifier = prefix + table["name"], sql.Identifier(table["nspname"], table["relname"])
            is_left_out = is_version_table(table["name"]) or any(fnmatchcase(name, p) for p in ignored)
            if not is_left_out and (only is None or name in only):
                [found] = db.rows(sql.SQL(SIZE_AND_DIGEST).format(identifier))
                if found["count"]:
                    columns = [instance.renames.column(name, column) or column for column in table["columns"]]
                    part = Part(db, identifier, columns, found["count"], found["md5"])
                    catalogue.setdefault(instance.renames.table(name), []).append(part)
    return catalogue


def _rows(part: Part, is_large: bool) -> list[Row]:
    db = part.db
    source = sql.SQL("only {} t ({})").format(
        part.identifier, sql.SQL(", ").join(map(sql.Identifier, part.columns))
    )
    if is_large:
        digests = [sql.SQL(DIGEST + " as {}").format(*[sql.Identifier(c)] * 2) for c in part.columns]
        [found] = db.rows(sql.SQL("select {} from {}").format(sql.SQL(", ").join(digests), source))
        return [Row({"(rows)": part.rows, **found})]
    query = sql.SQL("select row_to_json(t.*)::text as row from {}").format(source)
    return [row_of(Change("", None, found["row"])) for found in db.rows(query)]
