"""Getting a PostgreSQL server: the user's, a private one, or one in a container."""

import os
import pwd
import secrets
import signal
import stat
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import psycopg

from feynman_harness.errors import StartError, UsageError
from feynman_harness.ports import LOOPBACK, reserved_port
from feynman_harness.postgres.programs import OLDEST_VERSION, find_programs, install_advice
from feynman_harness.postgres.server import Server
from feynman_harness.process import Process

# Faults are injected into the service, never into this machine's disk, so fsync would prove nothing.
SETTINGS = {
    "listen_addresses": LOOPBACK,
    "unix_socket_directories": "",
    "fsync": "off",
    "full_page_writes": "off",
    "jit": "off",
    "password_encryption": "md5",
    "max_connections": "500",
    "max_prepared_transactions": "100",
    "deadlock_timeout": "50ms",  # a race that deadlocks would otherwise cost a second each time
}
# One that knows the case of letters beyond ASCII, and that every installation of its system has.
LOCALE = "C.UTF-8" if sys.platform == "linux" else "en_US.UTF-8"


@contextmanager
def open_server(url: str | None = None) -> Iterator[Server]:
    if url:
        source = _users_server(url)
    elif find_programs() is None and find_spec("testcontainers"):
        source = _container()
    else:
        source = private_cluster()
    with source as server:
        yield server


class Cluster(Server):
    """A server that the harness runs itself, and so can stop and start."""

    def __init__(self, programs: Path, folder: Path, port: int, settings: Mapping[str, str]) -> None:
        self._password = secrets.token_hex(16)
        super().__init__(f"postgresql://feynman:{self._password}@{LOOPBACK}:{port}/postgres?sslmode=disable")
        self._programs = programs
        self._folder = folder
        self._settings = {**SETTINGS, **settings, "port": str(port)}
        self._process: Process | None = None

    def initialise(self) -> None:
        (self._folder / "password").write_text(self._password)
        if owner := _unprivileged_user():
            for path in (self._folder, self._folder / "password"):
                os.chown(path, owner["user"], owner["group"])
        # A password keeps other local users out. md5, because SCRAM costs milliseconds a connection.
        options = "-D data -U feynman --pwfile password -A md5 -E UTF8 --no-sync --locale"
        with self._spawn("initdb", [*options.split(), LOCALE]) as initdb:
            if initdb.wait(120):
                raise StartError(initdb.describe())

    def start(self) -> None:
        options = [f"--{name}={value}" for name, value in self._settings.items()]
        self._process = self._spawn("postgres", ["-D", "data", *options])
        self._process.wait_until_up(self._accepts_connections)

    def stop(self) -> None:
        """Stop at once, with no checkpoint: to its clients this is a crash."""
        self.admin.close()
        if self._process:
            self._process.kill()

    def _spawn(self, program: str, arguments: list[str]) -> Process:
        return Process(
            program,
            [str(self._programs / program), *arguments],
            self._folder / f"{program}.log",
            cwd=self._folder,
            kill_signal=signal.SIGQUIT,  # SIGKILL would leak its shared memory
            **_unprivileged_user(),
        )

    def _accepts_connections(self) -> bool:
        try:
            return self.admin.exists("select")
        except psycopg.OperationalError:
            return False


@contextmanager
def private_cluster(settings: Mapping[str, str] | None = None) -> Iterator[Cluster]:
    programs = find_programs()
    if programs is None:
        raise UsageError(
            f"PostgreSQL {OLDEST_VERSION} or later is needed. Pass --postgres URL, or install it:\n"
            f"  {install_advice()}"
        )
    with ExitStack() as teardown:
        folder = teardown.enter_context(
            tempfile.TemporaryDirectory(prefix="feynman-pg-", dir=_parent_folder())
        )
        cluster = Cluster(programs, Path(folder), teardown.enter_context(reserved_port()), settings or {})
        teardown.callback(cluster.stop)
        cluster.initialise()
        cluster.start()
        yield cluster


@contextmanager
def _users_server(url: str) -> Iterator[Server]:
    if not url.startswith(("postgresql://", "postgres://")):
        raise UsageError("--postgres takes a URL such as postgresql://user:password@host:5432/postgres")
    server = Server(url)
    try:
        with closing(server.admin):
            version = server.admin.connection.info.server_version // 10000
            allowed = server.admin.value("select rolcreatedb or rolsuper from pg_roles where rolname = user")
    except psycopg.ProgrammingError:
        # libpq's own message quotes the URL, password included.
        raise UsageError("--postgres is not a valid URL. Percent-encode special characters.") from None
    except psycopg.OperationalError as error:
        raise UsageError(f"Cannot connect to the --postgres server: {error}") from error
    if version < OLDEST_VERSION:
        raise UsageError(f"The --postgres server is version {version}; {OLDEST_VERSION} or later is needed.")
    if not allowed:
        raise UsageError("The --postgres role may not create databases. Give it CREATEDB.")
    try:
        yield server
    finally:
        server.drop_all()


@contextmanager
def _container() -> Iterator[Server]:
    from testcontainers.postgres import PostgresContainer

    with ExitStack() as teardown:
        try:
            container = teardown.enter_context(PostgresContainer("postgres:17", driver=None))
        except Exception as error:
            raise UsageError(f"No PostgreSQL container ({error}). Instead: {install_advice()}") from error
        yield teardown.enter_context(_users_server(container.get_connection_url()))


def _unprivileged_user() -> dict[str, Any]:
    """Arguments for Popen: PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _parent_folder() -> Path:
    """The temporary folder, unless it is root's own and so closed to the user that runs the server."""
    preferred = Path(tempfile.gettempdir()).resolve()
    is_open = all(folder.stat().st_mode & stat.S_IXOTH for folder in (preferred, *preferred.parents))
    return preferred if is_open or not _unprivileged_user() else Path("/tmp")
