import os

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


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    """In CI a skipped test is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr}"
    return report
