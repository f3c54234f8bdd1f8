"""The pack's fixtures."""

from collections.abc import Iterator

import pytest

from feynman_harness.api import Lab, Stack

from .platform import Platform


@pytest.fixture
def platform(lab: Lab, stack: Stack) -> Iterator[Platform]:
    """The platform of the shared service. For a service of its own, a check makes `Platform(lab, stack)`."""
    platform = Platform(lab, stack)
    yield platform
    platform.unblock()


def exercise(lab: Lab, stack: Stack) -> None:
    Platform(lab, stack).send()
