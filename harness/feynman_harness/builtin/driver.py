"""The fixtures `sweep`, `race` and `shadow`, which any pack may use."""

import pytest

from feynman_harness.checks.shadow.fixture import ShadowRunner
from feynman_harness.faults.fixtures import fault_benches, race, sweep
from feynman_harness.report.evidence import Evidence
from feynman_harness.target.lab import Lab

__all__ = ["fault_benches", "race", "shadow", "sweep"]


@pytest.fixture
def shadow(lab: Lab, evidence: Evidence) -> ShadowRunner:
    return ShadowRunner(lab, evidence)
