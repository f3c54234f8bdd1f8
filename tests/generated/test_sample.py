"""A small sample of the generated services. `make accuracy` checks many more, and those with faults."""

import pytest

from tests.generated.blueprint import Blueprint
from tests.generated.designs import DESIGNS
from tests.generated.measure import Result, judge, summary


@pytest.mark.slow
@pytest.mark.parametrize("blueprint", [Blueprint.draw(seed) for seed in range(len(DESIGNS))], ids=str)
def test_a_sound_service_passes_with_nothing_accepted(blueprint, tmp_path, postgres):
    result = judge(blueprint, tmp_path, postgres.url)

    assert (blueprint.fault, result.verdict) == (None, "PASS"), result


def test_an_inconclusive_run_is_a_false_alarm_or_a_miss():
    sound, faulty = Blueprint.draw(0), Blueprint.draw(len(DESIGNS))
    verdicts = ["PASS", "FAIL", "INCONCLUSIVE", "INCONCLUSIVE"]

    figures = summary([Result(blueprint, verdict) for blueprint in (sound, faulty) for verdict in verdicts])

    assert figures == ("Faults found: 1 of 4 (25.0%)\nFalse alarms: 3 of 4 (75.0%)", False)
