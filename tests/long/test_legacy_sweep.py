import pytest

from tests.support.command import feynman

pytestmark = pytest.mark.slow


def test_the_legacy_path_shows_its_partial_writes(tmp_path):
    run = feynman(
        "sweep", "--target", "reference", "--variant", "legacy", "--clause", "EV-CRASH-2", cwd=tmp_path
    )

    assert (run.status, run.statuses["EV-CRASH-2"]) == (1, "failed"), run.output
    assert "inconclusive" not in run.statuses.values(), run.output
