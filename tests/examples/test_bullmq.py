import pytest

from tests.support.install import run

pytestmark = [pytest.mark.slow, pytest.mark.node, pytest.mark.redis]


@pytest.fixture
def folder(examples):
    run("npm", "install", "--silent", "--no-audit", "--no-fund", cwd=examples / "bullmq")
    return examples / "bullmq"


def test_it_passes_with_no_rule_after_faults_on_every_channel(folder, feynman):
    done = feynman("verify", cwd=folder)

    assert (done.status, done.report["verdict"]) == (0, "PASS"), done.output
    swept = {step["sql"].split()[0] for step in done.report["sweeps"][0]["steps"]}
    assert swept >= {"insert", "EVALSHA", "POST", "update"}


@pytest.mark.parametrize(
    ("variant", "command", "clause", "side"),
    [
        ("lost-job", "sweep", "FAULT-OUTCOME", "missing"),
        ("early-job", "race", "RACE-OUTCOME", "missing"),
        ("new-key", "sweep", "FAULT-OUTCOME", "extra"),
        ("ignored-error", "sweep", "FAULT-OUTCOME", "missing"),
    ],
)
def test_each_mistake_is_found(folder, feynman, variant, command, clause, side):
    done = feynman(command, "--variant", variant, cwd=folder)

    assert done.statuses[clause] == "failed", done.output
    assert any("call to payments" in line for finding in done.report["findings"] for line in finding[side]), (
        done.output
    )
