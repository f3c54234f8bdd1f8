"""The fixtures `sweep`, `race` and `shadow`, which any pack may use."""

from collections.abc import Iterator
from contextlib import closing

import pytest

from feynman_harness.checks.pack_checks import Racer, SpareServices, Sweeper
from feynman_harness.checks.shadow.fixture import ShadowRunner
from feynman_harness.report.evidence import Evidence
from feynman_harness.runner.session import clauses_of
from feynman_harness.target.lab import Lab


@pytest.fixture(scope="session")
def spare_services(lab: Lab) -> Iterator[SpareServices]:
    with closing(SpareServices()) as spare:
        yield spare


@pytest.fixture
def sweep(
    lab: Lab, evidence: Evidence, request: pytest.FixtureRequest, spare_services: SpareServices
) -> Sweeper:
    return Sweeper(lab, evidence, clauses_of(request.node), spare_services)


@pytest.fixture
def race(
    lab: Lab, evidence: Evidence, request: pytest.FixtureRequest, spare_services: SpareServices
) -> Racer:
    return Racer(lab, evidence, clauses_of(request.node), spare_services)


@pytest.fixture
def shadow(lab: Lab, evidence: Evidence) -> ShadowRunner:
    return ShadowRunner(lab, evidence)
