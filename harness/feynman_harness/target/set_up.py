"""The rights and the proxy that set-up commands, seeds and migrations run with."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from feynman_harness.channels.postgres.inspection import Inspector
from feynman_harness.channels.postgres.portable import Portable
from feynman_harness.channels.postgres.proxy import Proxy
from feynman_harness.errors import StartError
from feynman_harness.postgres.database import Database
from feynman_harness.postgres.server import Server
from feynman_harness.target.spec import Service


def choose_login(server: Server, db: Database, service: Service) -> None:
    if service.superuser:
        if not server.roles.are_possible:
            raise StartError("The target has `superuser = true`, but the --postgres role is not a superuser.")
        db.service_url = server.roles.login(db.url, server.roles.harness)


@contextmanager
def privileged(
    server: Server, db: Database, service: Service, inspector: Inspector | None = None
) -> Iterator[Proxy | None]:
    """Meanwhile `db.service_url` may create extensions and roles. A server that insists on TLS gets no proxy."""
    roles, ordinary_url = server.roles, db.service_url
    portable = Portable(db.name, roles.others(), roles.are_possible, roles.harness)
    with ExitStack() as teardown:
        teardown.callback(setattr, db, "service_url", ordinary_url)
        portable.role = teardown.enter_context(roles.for_set_up(db, portable.mentioned, service.superuser))
        db.service_url = roles.login(db.url, portable.role)
        address = server.plain_address
        yield teardown.enter_context(Proxy(address, portable, inspector)) if address else None
