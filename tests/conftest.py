import pytest

from feynman_harness.postgres.cluster import private_cluster


@pytest.fixture(scope="session")
def postgres():
    with private_cluster() as server:
        yield server


@pytest.fixture
def database(postgres):
    with postgres.database() as db:
        yield db
