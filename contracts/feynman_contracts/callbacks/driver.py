"""The pack's fixtures."""

from collections.abc import Iterator

import pytest

from feynman_harness.api import Lab, Stack

from .platform import ORDINARY, Platform

PROMPT_SECONDS = 2


@pytest.fixture
def platform(lab: Lab, stack: Stack, request: pytest.FixtureRequest) -> Iterator[Platform]:
    """The platform of the shared service. For a service of its own, a check makes `Platform(lab, stack)`."""
    platform = Platform(lab, stack, [id for mark in request.node.iter_markers("clause") for id in mark.args])
    yield platform
    platform.unblock()


def mostly_waits(lab: Lab) -> bool:
    """Whether the service polls slowly. The first message may just catch a poll, so two are timed."""
    with lab.launch() as stack:
        platform = Platform(lab, stack)

        def is_prompt() -> bool:
            sent = platform.send()
            return platform.within(PROMPT_SECONDS, lambda: len(platform.deliveries(sent)) >= len(ORDINARY))

        return not (is_prompt() and is_prompt())


def exercise(lab: Lab, stack: Stack) -> None:
    Platform(lab, stack).send()
