"""The harness's own connection to one database."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import psycopg
from psycopg import sql
from psycopg.pq import TransactionStatus
from psycopg.rows import DictRow, dict_row

from feynman_harness.errors import NotSupported
from feynman_harness.postgres.row_security import BYPASSES_POLICIES, SAY_WHO_ASKS, SEE_THROUGH_POLICIES

Params = Sequence[Any] | Mapping[str, Any] | None
Query = str | sql.SQL | sql.Composed

# A check that queues behind a lock for ever would hang the run.
STATEMENT_TIMEOUT = "set statement_timeout = '120s'"


@dataclass(frozen=True)
class Relation:
    """A logical table: the SELECT that yields it on this target, and the columns that its pack reads."""

    select: str
    columns: tuple[str, ...] = ()


class Database:
    """Autocommitted SQL, with rows as dicts. Each relation is a temporary view of this connection."""

    def __init__(self, url: str, relations: Mapping[str, Relation] | None = None, prefix: str = "") -> None:
        self.url = url
        self.service_url = url
        """The same database, as the service logs in to it."""
        self.prefix = prefix
        """How the names of the run's databases begin. Empty for a database that is not the run's to change."""
        self.visited: Collection[str] = ()
        """The databases of this server that the service is known to have connected to."""
        self.name = unquote(urlsplit(url).path.lstrip("/"))
        self._relations = relations or {}
        self._gaps: dict[tuple[str, str | None], str] = {}
        self._connection: psycopg.Connection[DictRow] | None = None
        self._obeys_policies = False
        self._neighbours: dict[str, Database] = {}

    def neighbour(self, name: str) -> "Database":
        """Another database of the same server. Its connection is closed along with this one."""
        if name not in self._neighbours:
            url = self.url.replace(f"/{self.name}", "/" + quote(name, safe=""), 1)
            self._neighbours[name] = Database(url, prefix=self.prefix * (self.name in name))
        return self._neighbours[name]

    @property
    def connection(self) -> psycopg.Connection[DictRow]:
        # Opened at first use, by when a service that migrates as it starts has its tables.
        if self._connection is None or self._connection.closed:
            connection = psycopg.connect(
                self.url,
                autocommit=True,
                row_factory=dict_row,
                application_name="feynman-harness",
                connect_timeout=30,
                prepare_threshold=None,
            )
            connection.execute(f"{STATEMENT_TIMEOUT}; {SAY_WHO_ASKS}")
            self._obeys_policies = bool(self.prefix) and not connection.execute(BYPASSES_POLICIES).rowcount
            if self._relations:
                self._define_views(connection)
            self._connection = connection
        return self._connection

    def execute(self, query: Query, params: Params = None) -> int:
        """Run a statement and return the number of rows that it touched."""
        return self._run(query, params).rowcount

    def rows(self, query: Query, params: Params = None) -> list[dict[str, Any]]:
        return self._ask(query, params).fetchall()

    def row(self, query: Query, params: Params = None) -> dict[str, Any]:
        """The only row. None, or several, fails the check."""
        rows = self.rows(query, params)
        assert len(rows) == 1, f"Expected one row, found {len(rows)}: {query} {params or ''}"
        return rows[0]

    def value(self, query: Query, params: Params = None) -> Any:
        """The first column of the first row, or None when there is no row."""
        row = self._ask(query, params).fetchone()
        return next(iter(row.values())) if row else None

    def exists(self, query: Query, params: Params = None) -> bool:
        """Whether there is a row, even one with no columns, as from `select from …`."""
        return self._ask(query, params).rowcount > 0

    def tables(self) -> list[sql.Identifier]:
        """Every real table in every schema, ready to be put into a query."""
        return [
            sql.Identifier(row["schemaname"], row["tablename"])
            for row in self.rows(
                "select schemaname, tablename from pg_tables"
                " where schemaname !~ '^(pg_|information_schema$)' order by 1, 2"
            )
        ]

    def gaps(self) -> dict[tuple[str, str | None], str]:
        """How to supply each (relation, column) that this database lacks. With no column, the whole relation."""
        self.execute("select")
        return dict(self._gaps)

    def has(self, relation: str, *columns: str) -> bool:
        self.execute("select")
        lacking = any((relation, column) in self._gaps for column in (None, *columns))
        return relation in self._relations and not lacking

    def close(self) -> None:
        for neighbour in self._neighbours.values():
            neighbour.close()
        if self._connection is not None:
            self._connection.close()

    def _ask(self, query: Query, params: Params) -> psycopg.Cursor[DictRow]:
        cursor = self._run(query, params)
        if cursor.nextset():
            raise psycopg.ProgrammingError("it holds several statements. Join them with UNION ALL")
        return cursor

    def _run(self, query: Query, params: Params) -> psycopg.Cursor[DictRow]:
        connection = self.connection
        if self._obeys_policies and connection.info.transaction_status == TransactionStatus.IDLE:
            connection.execute(SEE_THROUGH_POLICIES)
        try:
            return connection.execute(query, params)
        except (psycopg.errors.UndefinedTable, psycopg.errors.UndefinedColumn) as error:
            named = set(re.findall(r"\w+", error.diag.message_primary or ""))
            used = set(re.findall(r"\w+", str(query)))
            for (relation, column), reason in self._gaps.items():
                if relation in used and (column is None or column in named):
                    raise NotSupported(reason) from error
            raise

    def _define_views(self, connection: psycopg.Connection[DictRow]) -> None:
        self._gaps.clear()
        # With pg_temp last, a SELECT means the service's own table even where a relation has the same name.
        connection.execute(
            "select set_config('search_path', current_setting('search_path') || ',pg_temp', false)"
        )
        for name, relation in self._relations.items():
            view = sql.Identifier("pg_temp", name)
            try:
                connection.execute(sql.SQL("create view {} as {}").format(view, sql.SQL(relation.select)))
            except psycopg.ProgrammingError as error:
                self._gaps[name, None] = (
                    f"The relation '{name}' is not available ({error.diag.message_primary}). Under "
                    f"[relations], set {name} to a SELECT with the columns {', '.join(relation.columns)}."
                )
                continue
            description = connection.execute(sql.SQL("table {} limit 0").format(view)).description
            present = {column.name for column in description or ()}
            for column in relation.columns:
                if column not in present:
                    self._gaps[name, column] = (
                        f"The relation '{name}' has no column '{column}'. "
                        f"Under [relations], add it to the SELECT for {name}."
                    )
        connection.execute("reset search_path")
