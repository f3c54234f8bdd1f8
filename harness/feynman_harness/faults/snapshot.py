"""Putting a database's rows back while its service runs, which is far cheaper than a reboot."""

import psycopg
from psycopg import sql

from feynman_harness.postgres.database import Database

TABLES = """
    select c.oid::regclass::text as name, string_agg(quote_ident(attname), ',' order by attnum) as columns
    from pg_class c join pg_attribute on attrelid = c.oid and attnum > 0 and not attisdropped and attgenerated = ''
    where relkind = 'r' and relpersistence <> 't' and c.oid >= 16384 group by c.oid order by c.oid"""
SEQUENCES = """
    select format('%I.%I', schemaname, sequencename) as name,
           coalesce(last_value, start_value) as value, last_value is not null as is_called from pg_sequences"""
# Any insert, update or delete changes this, and no row has to be compared.
FINGERPRINT = "select count(*) || ' ' || coalesce(sum(xmin::text::bigint), 0) from only {name}"


class Snapshot:
    """The copies are temporary tables of its own connection. The service must have no transaction open."""

    def __init__(self, url: str) -> None:
        self._db = Database(url)
        self._tables = self._db.rows(TABLES)
        self._sequences = self._db.rows(SEQUENCES)
        self._fingerprints = []
        for index in range(len(self._tables)):
            self._run("create temporary table {copy} as select {columns} from only {name}", index)
            self._fingerprints.append(self._fingerprint(index))

    def restore(self) -> bool:
        """False if it cannot be done: the schema has changed, or the role may not switch triggers off."""
        if self._db.rows(TABLES) != self._tables:
            return False
        try:
            with self._db.connection.transaction():
                self._db.execute(
                    "set local session_replication_role = replica; set local lock_timeout = '5s'"
                )
                for index, before in enumerate(self._fingerprints):
                    if self._fingerprint(index) != before:
                        self._run("delete from only {name}", index)
                        self._run(
                            "insert into {name} ({columns}) overriding system value table {copy}", index
                        )
                        self._fingerprints[index] = self._fingerprint(index)
                for sequence in self._sequences:
                    self._db.execute("select setval(%(name)s, %(value)s, %(is_called)s)", sequence)
        except psycopg.Error:
            return False
        return True

    def close(self) -> None:
        self._db.close()

    def _fingerprint(self, index: int) -> object:
        return self._db.value(self._compose(FINGERPRINT, index))

    def _run(self, template: str, index: int) -> None:
        self._db.execute(self._compose(template, index))

    def _compose(self, template: str, index: int) -> sql.Composed:
        names = {key: sql.SQL(quoted) for key, quoted in self._tables[index].items()}
        return sql.SQL(template).format(copy=sql.Identifier(f"feynman_copy_{index}"), **names)
