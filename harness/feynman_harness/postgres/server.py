"""The databases of one run on a PostgreSQL server."""

import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from psycopg import sql

from feynman_harness.errors import WaitTimeout
from feynman_harness.postgres.database import Database, Relation
from feynman_harness.waiting import wait_for


class Server:
    """Creates and drops only databases whose names begin with this run's own random prefix."""

    def __init__(self, url: str, prefix: str | None = None) -> None:
        self.url = url
        self.prefix = prefix or f"feynman_{secrets.token_hex(6)}"
        self.admin = Database(url)

    def url_of(self, name: str) -> str:
        parts = urlsplit(self.url)
        # A dbname parameter would win over the path, and send the service to the user's own database.
        options = [(key, value) for key, value in parse_qsl(parts.query) if key != "dbname"]
        query = "?" + urlencode(options, quote_via=quote) if options else ""
        return f"{parts.scheme}://{parts.netloc}/{name}{query}"

    @contextmanager
    def database(
        self, template: str = "template0", relations: Mapping[str, Relation] | None = None
    ) -> Iterator[Database]:
        """A new database, empty or cloned from `template`, dropped afterwards."""
        name = f"{self.prefix}_{secrets.token_hex(6)}"
        self._command("create database {} template {}" + self._strategy, name, template)
        try:
            with closing(Database(self.url_of(name), relations)) as database:
                yield database
        finally:
            self._drop(name)

    def template(self, key: str, build: Callable[[Database], None]) -> str:
        """The name of the template for `key`. One of the run's processes builds it while the others wait."""
        name = f"{self.prefix}_template_{key}"
        with closing(Database(self.url)) as lock:
            lock.execute("set statement_timeout = 0")
            lock.execute("select pg_advisory_lock(hashtextextended(%s, 0))", [name])
            if not lock.exists("select from pg_database where datname = %s", [name]):
                with self.database() as draft:
                    build(draft)
                    draft.close()
                    # Only a finished template gets the name, so a failed build is never cloned.
                    self._command("alter database {} rename to {}", draft.name, name)
        return name

    def drop_all(self) -> None:
        self.admin.close()  # Ctrl-C may have left it in the middle of a statement
        ours = "select datname from pg_database where starts_with(datname, %s)"
        for row in self.admin.rows(ours, [f"{self.prefix}_"]):
            self._drop(row["datname"])
        self.admin.close()

    @cached_property
    def _strategy(self) -> str:
        """Copying the files is the quicker way, but only where its two checkpoints need not reach the disk."""
        version = self.admin.connection.info.server_version  # before 15 it is the only way
        return " strategy file_copy" if version >= 150000 and self.admin.value("show fsync") == "off" else ""

    def _drop(self, name: str) -> None:
        # DROP sleeps for 100 ms if it finds a backend, even one that is already on its way out.
        cut = "select pg_terminate_backend(pid) from pg_stat_activity where datname = %s and usename = user"
        with suppress(WaitTimeout):
            wait_for(lambda: not self.admin.exists(cut, [name]), "its connections to end", 0.1)
        self._command("drop database if exists {} with (force)", name)

    def _command(self, command: str, *names: str) -> None:
        self.admin.execute(sql.SQL(command).format(*map(sql.Identifier, names)))
