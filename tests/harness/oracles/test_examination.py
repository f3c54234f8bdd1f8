"""What an examination does before it calls a difference a finding."""

from itertools import count
from types import SimpleNamespace

import pytest

from feynman_harness.checks.examination import Examination
from feynman_harness.trial.baseline import Baseline
from feynman_harness.trial.pace import Pace
from feynman_harness.trial.plans import CheckUp, Clean
from tests.harness.oracles.scripted import FAULT, clean, faulted, history, insert


class SignUps:
    """Trials of a service that draws its ids, refuses a repeat, and fails its first try."""

    def __init__(self, committed):
        self.pace, self.operation, self.undoes = Pace(), SimpleNamespace(own_ids=False), True
        self.service = SimpleNamespace(
            boots=1, boot_seconds=0, stack=SimpleNamespace(processes=[]), close=list
        )
        self.since_boot, self._committed, self._ids = [], committed, count()

    def run(self, plan, patient=False):
        user = insert("users", id=f"7b0e5c1a-52d4-4f0b-9a57-{next(self._ids):012}")
        if isinstance(plan, Clean):
            return clean(plan.order, [201, 409][: len(plan.order)], user)
        if plan == CheckUp():
            return history(plan, [[201]], user)
        return faulted([500, 409], user, committed=self._committed)


@pytest.mark.parametrize(("committed", "found"), [(True, []), (False, ["status"])])
def test_a_refused_retry_is_judged_only_once_the_ids_of_a_repeat_are_learnt(committed, found):
    trials = SignUps(committed)
    runs = tuple(trials.run(Clean(order)) for order in [(0,), (0,), (0, 0)])
    examination = Examination(trials, Baseline(runs))

    examination.attempt(FAULT)

    assert [finding.violation.harm for finding in examination.findings] == found
