"""The roles of one run. The service gets an ordinary one, so that row security and grants apply to it."""

import hashlib
import secrets
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import psycopg
from psycopg import sql

from feynman_harness.errors import StartError
from feynman_harness.postgres.database import Database

MEMBERSHIPS = "select roleid from pg_auth_members where member = to_regrole(%(made)s)"
OURS = f"(starts_with(rolname, %(prefix)s) or oid in ({MEMBERSHIPS}))"
OWNERS = f"""
select rolname from pg_roles where oid in ({MEMBERSHIPS}) and oid in (
    select refobjid from pg_shdepend join pg_database d on d.oid = dbid
    where deptype = 'o' and strpos(datname, %(database)s) > 0)
"""


class Roles:
    """Only a superuser can make them. On any other connection, everyone logs in as the harness does."""

    def __init__(self, admin: Database, prefix: str) -> None:
        self._admin = admin
        self._prefix = prefix
        self._made = f"{prefix}_made"
        """A member of each role that set-up made. It does not inherit, so it gives only the right to SET ROLE."""

    @cached_property
    def are_possible(self) -> bool:
        return bool(self._admin.value("select rolsuper from pg_roles where rolname = user"))

    @cached_property
    def service(self) -> str:
        """The role that owns each database, made at first use."""
        if not self.are_possible:
            return self.harness
        name = f"{self._prefix}_service"
        with self._alone():
            if not self._admin.exists("select from pg_roles where rolname = %s", [name]):
                self._create(name, "createdb")
                self._command("create role {} noinherit role {}", self._made, name)
        return name

    @property
    def harness(self) -> str:
        return self._admin.connection.info.user

    def login(self, url: str, role: str) -> str:
        """The same address, for another role."""
        parts = urlsplit(url)
        password = self._admin.connection.info.password if role == self.harness else self._password
        credentials = ":".join(quote(part, safe="") for part in (role, password) if part)
        options = [(key, value) for key, value in parse_qsl(parts.query) if key not in ("user", "password")]
        query = "?" + urlencode(options, quote_via=quote) if options else ""
        return f"{parts.scheme}://{credentials}@{parts.netloc.rpartition('@')[2]}{parts.path}{query}"

    def others(self) -> set[str]:
        """The server's roles that this run did not make."""
        return self._names(f"select rolname from pg_roles where not {OURS}")

    @contextmanager
    def for_set_up(self, db: Database, mentioned: Collection[str], stays_superuser: bool) -> Iterator[str]:
        """A superuser for as long as set-up runs, and an ordinary role afterwards. The service is its member.

        `mentioned` holds, by the end, the words of set-up's statements. A new role that is not among them
        is somebody else's.
        """
        if not self.are_possible:
            yield self.harness
            return
        name = self.harness if stays_superuser else f"{self._prefix}_set_up_{secrets.token_hex(4)}"
        before, service = self.others(), self.service
        if not stays_superuser:
            with self._alone():
                self._create(name, "superuser")
                self._command("grant {} to {}", name, service)
        try:
            self._check_login(db, name)
            yield name
        finally:
            with self._alone():
                if not stays_superuser:
                    self._command("alter role {} nosuperuser nologin", name)
                for role in self.others() - before:
                    if role.lower() in mentioned:
                        self._command("grant {} to {}", role, self._made)
                for role in self._names(OWNERS, database=db.name):
                    self._command("grant {} to {}", role, service)

    def drop_all(self) -> None:
        for role in self._names(f"select rolname from pg_roles where {OURS}") if self.are_possible else ():
            with suppress(psycopg.errors.DependentObjectsStillExist):  # another run has come to use it
                self._command("drop role if exists {}", role)
        self.__dict__.pop("service", None)

    @cached_property
    def _password(self) -> str:
        """Each of the run's processes derives the same one. A server that asks the harness for none gets none."""
        secret = self._admin.connection.info.password
        return secret and hashlib.sha256(f"{self._prefix} {secret}".encode()).hexdigest()[:32]

    def _create(self, name: str, attribute: str) -> None:
        password = sql.Literal(self._password or None)
        command = sql.SQL("create role {} login {} password {}")
        self._admin.execute(command.format(sql.Identifier(name), sql.SQL(attribute), password))

    def _check_login(self, db: Database, role: str) -> None:
        try:
            psycopg.connect(self.login(db.url, role), connect_timeout=30).close()
        except psycopg.OperationalError as error:
            raise StartError(
                f"The server does not let a new role log in: {error}\nGive --postgres an address that takes "
                "passwords, or set `superuser = true` under [service]."
            ) from error

    @contextmanager
    def _alone(self) -> Iterator[None]:
        with closing(Database(self._admin.url)) as lock:  # threads share the other connection
            lock.execute("select pg_advisory_lock(hashtextextended(%s, 0))", [self._prefix])
            yield

    def _names(self, query: str, **values: str) -> set[str]:
        rows = self._admin.rows(query, {"made": self._made, "prefix": f"{self._prefix}_", **values})
        return {row["rolname"] for row in rows}

    def _command(self, command: str, *names: str) -> None:
        self._admin.execute(sql.SQL(command).format(*map(sql.Identifier, names)))
