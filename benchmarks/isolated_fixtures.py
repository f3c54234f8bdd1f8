"""Our side of isolated_test.py."""

import os

import pytest

from feynman_harness.postgres.server import Server


@pytest.fixture(scope="session")
def server():
    server = Server(os.environ["DATABASE_URL"])
    yield server
    server.drop_all()


@pytest.fixture
def connection(server):
    with server.database(os.environ["TEMPLATE"]) as db:
        yield db.connection
