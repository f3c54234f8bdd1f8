"""The peer's side of isolated_test.py: a template loaded once, and a clone of it for each test."""

import os
import subprocess

from psycopg.conninfo import conninfo_to_dict
from pytest_postgresql import factories


def migrate(host, port, user, dbname, password, **_):
    url = f"postgresql://{user}:{password}@{host}:{port}/{dbname}"
    command = [os.environ["ENGINE_PYTHON"], "-m", "feynman_engine", "migrate"]
    subprocess.run(command, env={"DATABASE_URL": url}, check=True)


address = conninfo_to_dict(os.environ["DATABASE_URL"])
server = factories.postgresql_noproc(
    address["host"], address["port"], address["user"], address["password"], load=[migrate]
)
connection = factories.postgresql("server")
