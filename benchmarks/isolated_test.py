"""The test that isolation.py runs. A plugin of each side supplies `server` and `connection`."""

import os
import time

import pytest


@pytest.fixture(scope="session")
def stopwatch(server):
    """It runs from when the template is ready until the last test's database is dropped."""
    started = time.perf_counter()
    yield
    print(f"\nseconds={time.perf_counter() - started}")


@pytest.mark.parametrize("number", range(int(os.environ["TESTS"])))
def test_the_database_is_migrated_and_fresh(stopwatch, connection, number):
    connection.execute("insert into cs_message_dedup values ('p', 'c', 'o', 'm', gen_random_uuid())")
    connection.commit()
    assert connection.execute("table cs_message_dedup").rowcount == 1
