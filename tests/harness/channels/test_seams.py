"""Whole sweeps and races, with no rule, of faults that lie between PostgreSQL, Redis and the model."""

from pathlib import Path

import pytest

from tests.support.command import feynman

pytestmark = [pytest.mark.slow, pytest.mark.redis]
HERE = Path(__file__).parent


@pytest.fixture
def check(tmp_path, postgres):
    def check(command, target, flaw):
        environment = {"FEYNMAN_POSTGRES": postgres.url, "FLAW": "1" * flaw}
        return feynman(command, "--target", HERE / target, cwd=tmp_path, env=environment)

    return check


def test_a_sound_service_passes_its_sweep(check):
    run = check("sweep", "desk/feynman.toml", False)

    assert run.status == 0, run.output


def test_a_stale_cache_a_lost_expiry_and_half_an_answer_are_found(check):
    run = check("sweep", "desk/feynman.toml", True)

    found = {finding["operation"]: " ".join(finding["missing"]) for finding in run.report["findings"]}
    assert found.keys() == {"rename", "sign in", "summarise"}, run.output
    assert "redis.ticket:?" in found["rename"]
    assert "expires_at" in found["sign in"]
    assert "out of paper" in found["summarise"]


@pytest.mark.parametrize("flaw", [False, True])
@pytest.mark.parametrize(
    ("target", "sides"),
    [
        ("desk/workers.toml", ["worker A", "worker B"]),
        pytest.param("clients/seats.toml", ["A", "B"], marks=pytest.mark.node),
    ],
)
def test_a_look_and_then_a_write_in_redis_is_raced(check, target, sides, flaw):
    run = check("race", target, flaw)

    assert run.status == flaw, run.output
    statuses = [race["status"] for race in run.report["races"] if race["sides"] == sides]
    assert statuses == ["failed" if flaw else "passed"]
