"""The oracles. Each is a pure function from a history and its baseline to the violations in it."""

from feynman_harness.oracles import liveness, outcomes, rules
from feynman_harness.oracles.violation import Violation
from feynman_harness.trial.baseline import Baseline
from feynman_harness.trial.history import History


def judge(history: History, baseline: Baseline) -> list[Violation]:
    return [found for oracle in (rules, liveness, outcomes) for found in oracle.judge(history, baseline)]
