"""The databases of one run on a PostgreSQL server."""

import hashlib
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import psycopg
from psycopg import sql
from psycopg.conninfo import make_conninfo

from feynman_harness.errors import WaitTimeout
from feynman_harness.postgres.database import Database, Relation
from feynman_harness.postgres.roles import Roles
from feynman_harness.waiting import wait_for

DEMANDING_TLS = ("require", "verify-ca", "verify-full")
OF_THIS_RUN = """
select datname from pg_database
where strpos(datname, %(prefix)s) > 0 or starts_with(pg_get_userbyid(datdba), %(prefix)s)"""
DISCONNECT = """
select pg_terminate_backend(pid) from pg_stat_activity where datname = %s and pg_has_role(usesysid, 'usage')"""
# What set-up's role has set for itself is meant for the service, and so goes to the whole database.
SETTINGS = """
select unnest(setconfig) as setting, case when not starts_with(rolname, %(prefix)s) then rolname end as role
from pg_db_role_setting join pg_database d on d.oid = setdatabase left join pg_roles r on r.oid = setrole
where datname = %(database)s order by setrole"""
LISTS = ("search_path", "temp_tablespaces", "session_preload_libraries", "local_preload_libraries")


class Server:
    """Creates and drops only databases that have this run's own random prefix in their name or their owner's."""

    def __init__(self, url: str, prefix: str | None = None) -> None:
        self.url = url
        self.prefix = prefix or f"feynman_{secrets.token_hex(6)}"
        self.admin = Database(url)
        self.roles = Roles(self.admin, self.prefix)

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
        """A new database, empty or cloned from `template` with its companions, dropped afterwards."""
        name = f"{self.prefix}_{secrets.token_hex(6)}"
        try:
            for source in self._with_companions(template) if self.prefix in template else [template]:
                copy = source.replace(template, name)
                command = "create database {} template {} owner {}" + self._strategy
                self._command(command, copy, source, self.roles.service)
                self._copy_settings(source, copy)
            with closing(Database(self.url_of(name), relations, self.prefix)) as database:
                database.service_url = self.roles.login(database.url, self.roles.service)
                yield database
        finally:
            for copy in self._with_companions(name):
                self._drop(copy)

    def template(self, key: str, build: Callable[[Database], None], base: str = "template0") -> str:
        """The name of the template for `key`. One of the run's processes builds it while the others wait."""
        # As long as a clone's name, so that a companion's name fits both.
        name = f"{self.prefix}_t{hashlib.sha256(key.encode()).hexdigest()[:11]}"
        with closing(Database(self.url)) as lock:
            lock.execute("set statement_timeout = 0")
            lock.execute("select pg_advisory_lock(hashtextextended(%s, 0))", [name])
            if not lock.exists("select from pg_database where datname = %s", [name]):
                with self.database(base) as draft:
                    build(draft)
                    draft.close()
                    # Only a finished template gets the name, so a failed build is never cloned.
                    for source in reversed(self._with_companions(draft.name)):
                        self._disconnect(source)
                        self._command(
                            "alter database {} rename to {}", source, source.replace(draft.name, name)
                        )
        return name

    def drop_all(self) -> None:
        self.admin.close()  # Ctrl-C may have left it in the middle of a statement
        for row in self.admin.rows(OF_THIS_RUN, {"prefix": f"{self.prefix}_"}):
            self._drop(row["datname"])
        self.roles.drop_all()
        self.admin.close()

    @cached_property
    def plain_address(self) -> str | None:
        """Where a proxy reaches the server. None if the server, or its URL, insists on TLS."""
        info = self.admin.connection.info
        address = make_conninfo(self.url, host=info.host, port=info.port)
        if info.pgconn.ssl_in_use:
            if info.get_parameters().get("sslmode") in DEMANDING_TLS:
                return None
            try:
                psycopg.connect(address, sslmode="disable", connect_timeout=30).close()
            except psycopg.OperationalError:
                return None
        return address

    def _with_companions(self, name: str) -> list[str]:
        query = "select datname from pg_database where strpos(datname, %s) > 0 order by length(datname)"
        return [row["datname"] for row in self.admin.rows(query, [name])]

    def _copy_settings(self, source: str, copy: str) -> None:
        """CREATE DATABASE leaves behind what ALTER DATABASE … SET has set."""
        for row in self.admin.rows(SETTINGS, {"database": source, "prefix": self.prefix}):
            name, _, value = row["setting"].partition("=")
            role = sql.SQL("role {} in ").format(sql.Identifier(row["role"])) if row["role"] else sql.SQL("")
            # A list such as search_path is stored with its quotes, and must not get more.
            quoted = sql.SQL(value.replace('""', "''")) if name in LISTS else sql.Literal(value)
            command = sql.SQL("alter {}database {} set {} = {}")
            self.admin.execute(command.format(role, sql.Identifier(copy), sql.Identifier(name), quoted))

    @cached_property
    def _strategy(self) -> str:
        """Copying the files is the quicker way, but only where its two checkpoints need not reach the disk."""
        version = self.admin.connection.info.server_version  # before 15 it is the only way
        return " strategy file_copy" if version >= 150000 and self.admin.value("show fsync") == "off" else ""

    def _disconnect(self, name: str) -> None:
        """DROP and ALTER sleep for 100 ms if they find a backend, even one that is already on its way out."""
        with suppress(WaitTimeout):
            wait_for(lambda: not self.admin.exists(DISCONNECT, [name]), "its connections to end", 0.1)

    def _drop(self, name: str) -> None:
        self._disconnect(name)
        with closing(Database(self.url_of(quote(name, safe="")))) as inside:
            for row in self.admin.rows("select gid from pg_prepared_xacts where database = %s", [name]):
                inside.execute(sql.SQL("rollback prepared {}").format(row["gid"]))
        self._command("drop database if exists {} with (force)", name)

    def _command(self, command: str, *names: str) -> None:
        self.admin.execute(sql.SQL(command).format(*map(sql.Identifier, names)))
