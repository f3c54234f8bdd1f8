import pytest

from feynman_engine.db.schema import migrate
from tests.engine.service import Learner, engine_lab


@pytest.fixture(scope="session")
def engines(postgres):
    """Launches services that a test has to itself."""
    with engine_lab(postgres) as lab:
        yield lab


@pytest.fixture
def service(engines):
    """One running service for all tests that leave it running."""
    return engines.shared()


@pytest.fixture
def learner(service):
    return Learner(service)


@pytest.fixture
def migrated(postgres):
    with postgres.database(postgres.template("engine", lambda draft: migrate(draft.url))) as db:
        yield db
