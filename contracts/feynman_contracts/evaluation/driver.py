"""The pack's fixtures. Booting a service is the dear part, so checks share these few."""

from collections.abc import Iterator
from typing import Any

import pytest

from feynman_harness.api import Lab, Row, Stack

from .client import Learner
from .switch import mode_settings, require_roles, start_api

EXTRA_STACKS = ("legacy_stack", "second_stack", "strict_stack", "timed_stack", "timed_legacy_stack")
# Empty means the default. A target shortens these so that other checks need not wait.
DEFAULT_TIMERS = dict.fromkeys(
    (
        "JOB_BACKOFF_SECONDS",
        "LLM_BACKOFF_SECONDS",
        "JOB_LEASE_SECONDS",
        "LEGACY_CONCURRENCY",
        "RESCUE_INTERVAL_SECONDS",
    ),
    "",
)
FALLBACK_MODEL = "fallback-model"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Keep the users of an extra service on one xdist worker, or every worker would boot it."""
    for item in items:
        is_ours = isinstance(item, pytest.Function) and item.function.__module__.startswith(f"{__package__}.")
        if is_ours and (fixture := _extra_stack(item)):
            item.add_marker(pytest.mark.xdist_group(f"evaluation-{fixture}"))


def _extra_stack(item: Any) -> str | None:
    row = item.callspec.params.get("row", {}) if hasattr(item, "callspec") else {}
    if row.get("state") == "queued":
        return "second_stack"
    if row.get("engine") == "legacy":
        return "legacy_stack"
    return next((name for name in item.fixturenames if name in EXTRA_STACKS), None)


def exercise(lab: Lab, stack: Stack) -> None:
    """One good request, for `feynman doctor`."""
    Learner(lab, stack).evaluate()


@pytest.fixture
def learner(lab: Lab, stack: Stack) -> Learner:
    """A new user of the service as the target starts it, which must be in unified mode."""
    return Learner(lab, stack)


@pytest.fixture(scope="session")
def legacy_stack(lab: Lab) -> Iterator[Stack]:
    with lab.launch(env=mode_settings(lab, "legacy")) as stack:
        yield stack


@pytest.fixture
def legacy_learner(lab: Lab, legacy_stack: Stack) -> Learner:
    return Learner(lab, legacy_stack)


@pytest.fixture(scope="session")
def unified_port(lab: Lab, legacy_stack: Stack) -> int:
    """An API in unified mode beside `legacy_stack`, whose worker runs the jobs of both."""
    return start_api(legacy_stack, mode_settings(lab, "unified")).port


@pytest.fixture
def row_learner(request: pytest.FixtureRequest, row: Row) -> Learner:
    """A new user of the engine that the matrix's row names: unified unless it says `engine: legacy`."""
    learner: Learner = request.getfixturevalue(
        "legacy_learner" if row.get("engine") == "legacy" else "learner"
    )
    return learner


@pytest.fixture(scope="session")
def second_stack(lab: Lab) -> Iterator[Stack]:
    """Another database. It has only the API, where the target can start that alone."""
    has_api = "api" in lab.target.service_for(lab.variant).roles
    with lab.launch(roles=["api"] if has_api else None) as stack:
        yield stack


@pytest.fixture
def waiting_learner(lab: Lab, second_stack: Stack) -> Learner:
    """A new user of a service that has no worker, so that their jobs stay queued."""
    require_roles(lab, "api")
    return Learner(lab, second_stack)


@pytest.fixture(scope="session")
def legacy_port(lab: Lab, second_stack: Stack) -> int:
    """An API in legacy mode beside that of `second_stack`, as in the middle of a rolling restart."""
    return start_api(second_stack, mode_settings(lab, "legacy")).port


@pytest.fixture(scope="session")
def strict_stack(lab: Lab) -> Iterator[Stack]:
    """The reference engine's limits, set so low that a check reaches them."""
    with lab.launch(env={"LLM_DEADLINE_SECONDS": "0.5", "FEYNMAN_RATE_LIMIT": "3/hour"}) as stack:
        yield stack


@pytest.fixture(scope="session")
def timed_stack(lab: Lab) -> Iterator[Stack]:
    """The reference engine's timers at their full length, and a fallback model that can be told apart."""
    with lab.launch(env=DEFAULT_TIMERS | {"LLM_FALLBACK_PRIMARY_MODEL": FALLBACK_MODEL}) as stack:
        yield stack


@pytest.fixture(scope="session")
def timed_legacy_stack(lab: Lab) -> Iterator[Stack]:
    """A target that does not follow the conventions keeps its own timers, and declares them."""
    timers = DEFAULT_TIMERS if lab.target.conventions else {}
    with lab.launch(env=mode_settings(lab, "legacy") | timers) as stack:
        yield stack
