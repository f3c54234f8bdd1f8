"""The other databases that a service uses on its server.

One whose name holds the name of the service's own is a companion: each running copy of the service has its
own, so it is cloned, watched and dropped with that. Any other is shared by every copy.
"""

from contextlib import closing

import psycopg

from feynman_harness.postgres.database import Database

COMPANIONS = """
select datname from pg_database
where strpos(datname, current_database()) > 0 and datname <> current_database() order by 1"""
SHARED = """
select datname from pg_database d
where datname !~ 'feynman_[0-9a-f]{12}_' and (
    datname = any(%(visited)s)
    or starts_with(pg_get_userbyid(datdba), %(prefix)s)
    or exists (select from pg_stat_activity where datid = d.oid and starts_with(usename, %(prefix)s))
    or pg_get_userbyid(datdba) = user
        and oid > (select min(oid) from pg_database where starts_with(datname, %(prefix)s)))
"""


def companions(db: Database) -> dict[str, Database]:
    """By the part of the name that is the same in every run: `ledger` for `{database_name}_ledger`."""
    names = [row["datname"] for row in db.rows(COMPANIONS)] if db.prefix else []
    return {name.replace(db.name, "").strip("_-") or name: db.neighbour(name) for name in names}


def shared_databases(db: Database) -> set[str]:
    """Those that the service made or connected to. A visit to an empty one, to run CREATE DATABASE, is no use."""
    rows = db.rows(SHARED, {"visited": list(db.visited), "prefix": db.prefix}) if db.prefix else []
    return {row["datname"] for row in rows if _may_hold_rows(db.neighbour(row["datname"]))}


def _may_hold_rows(db: Database) -> bool:
    try:
        with closing(db):
            return bool(db.tables())
    except psycopg.OperationalError:
        return True
