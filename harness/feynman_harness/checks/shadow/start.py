"""The rows that each variant starts from. A set-up that loses or changes some must not go unseen."""

import time
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import psutil
from psycopg import sql

from feynman_harness.checks.shadow.instance import Instance
from feynman_harness.compare.observation import START, Observation, Row, Window, row_of
from feynman_harness.postgres.changes import ALWAYS_IGNORED, NAMES, Change
from feynman_harness.postgres.version_tables import is_version_table
from feynman_harness.scenario.case import Case

THE_START = Case("before the first request", "", "")
MOST_ROWS = 20_000
"""A larger table is compared by its number of rows and a digest of each column."""
HEAD_START_SECONDS = 30
"""Another worker of this run may have made the template before this process began."""

TABLES = f"""{NAMES}
select name, nspname, relname,
       array(select attname::text from pg_attribute where attrelid = oid and attnum > 0 and not attisdropped)
       as columns
from named where relkind = 'r' and has_table_privilege(oid, 'select') order by name, nspname, relname
"""
DIGEST = "md5(sum(hashtextextended({}::text, 0))::text)"


class Part(NamedTuple):
    """A table, or one partition of it."""

    identifier: sql.Identifier
    columns: list[str]
    rows: int
    digest: str | None


class Start:
    """Reads only the tables that are not the very same in the first instances that it is shown."""

    def __init__(self) -> None:
        self._is_large: dict[str, bool] | None = None

    def observe(self, instances: Sequence[Instance]) -> list[Observation]:
        catalogues = [_catalogue(instance) for instance in instances]
        if self._is_large is None:
            self._is_large = {}
            for name in sorted(set[str]().union(*catalogues)):
                tables = [catalogue.get(name, []) for catalogue in catalogues]
                if len({repr([part[1:] for part in parts]) for parts in tables}) > 1:
                    self._is_large[name] = max(sum(p.rows for p in parts) for parts in tables) > MOST_ROWS
        window = Window(psutil.Process().create_time() - HEAD_START_SECONDS, time.time(), time.time(), True)
        observations = []
        for instance, catalogue in zip(instances, catalogues, strict=True):
            seen = Observation(0, window=window)
            for name, is_large in self._is_large.items():
                rows = [row for part in catalogue.get(name, []) for row in _rows(instance, part, is_large)]
                seen.writes[name, START] = rows
            for change in instance.first_keys:
                seen.writes.setdefault((change.table, START), []).append(row_of(change))
            observations.append(seen)
        return observations


def _catalogue(instance: Instance) -> dict[str, list[Part]]:
    db, ignored = instance.stack.db, (*ALWAYS_IGNORED, *instance.ignored_tables)
    catalogue: dict[str, list[Part]] = {}
    for table in db.rows(TABLES):
        if not (is_version_table(table["name"]) or any(fnmatchcase(table["name"], p) for p in ignored)):
            identifier = sql.Identifier(table["nspname"], table["relname"])
            query = f"select count(*), {DIGEST.format('(t.*)')} from only {{}} t"
            [found] = db.rows(sql.SQL(query).format(identifier))
            if found["count"]:
                part = Part(identifier, table["columns"], found["count"], found["md5"])
                catalogue.setdefault(table["name"], []).append(part)
    return catalogue


def _rows(instance: Instance, part: Part, is_large: bool) -> list[Row]:
    db = instance.stack.db
    if is_large:
        digests = [sql.SQL(DIGEST + " as {}").format(*[sql.Identifier(c)] * 2) for c in part.columns]
        [found] = db.rows(
            sql.SQL("select {} from only {}").format(sql.SQL(", ").join(digests), part.identifier)
        )
        return [Row({"(rows)": part.rows, **found})]
    query = sql.SQL("select row_to_json(t.*)::text as row from only {} t").format(part.identifier)
    return [row_of(Change("", None, found["row"])) for found in db.rows(query)]
