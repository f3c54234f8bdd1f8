"""The default timers that no row shows, watched in real time on one service so that their waits overlap."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import pytest

from feynman_harness.api import Answer, Gate, Lab, clause

from ..platform import Parked, Platform, member, new_message

pytestmark = pytest.mark.xdist_group("callback-timers")

TIMEOUT_SECONDS, POLL_SECONDS, SWEEP_SECONDS = 3, 5, 30
SETTINGS = ("TIMEOUT_MS", "POLL_INTERVAL_MS", "SWEEP_INTERVAL_SEC")
SLACK_SECONDS = 3
LEAD_SECONDS = 0.5


@dataclass(frozen=True)
class Unhurried:
    platform: Platform
    abandoned: Parked
    expired_at: float


@pytest.fixture(scope="module")
def unhurried(lab: Lab) -> Iterator[Unhurried]:
    """A service whose timer settings are blank, and so at their defaults, with one claim that has expired."""
    prefix = f"AI_CS_PLATFORM_{lab.option('callbacks', 'platform').upper()}_CALLBACK_"
    with lab.launch(env={prefix + name: "" for name in SETTINGS}) as stack:
        platform = Platform(lab, stack)
        [event] = platform.park()
        platform.outbox.abandon([event.event_id])
        platform.outbox.expire_claims(event.event_id)
        yield Unhurried(platform, event, time.monotonic())


@clause("CB-TIMER-POLL")
def test_an_event_that_nothing_announces_is_found_by_the_next_poll(unhurried: Unhurried) -> None:
    platform, limit = unhurried.platform, POLL_SECONDS + SLACK_SECONDS
    [event] = platform.park()
    # Not due at once, or the round that recorded its failure might still find it.
    platform.outbox.change(event.event_id, due_in=LEAD_SECONDS)
    if not platform.within(LEAD_SECONDS + limit, lambda: platform.is_accepted(event)):
        pytest.fail(f"Expected a poll every {POLL_SECONDS} s, but a due event was not sent in {limit} s")


@clause("CB-TIMER-TIMEOUT")
def test_a_try_that_gets_no_answer_fails_at_its_timeout(unhurried: Unhurried) -> None:
    platform, message, limit = unhurried.platform, new_message(), TIMEOUT_SECONDS + SLACK_SECONDS
    with Gate() as gate:
        platform.answer(message, Answer(gate=gate), Answer())
        began = time.monotonic()
        sent = platform.send(message)
        stalled = platform.wait_for_try(sent)
        if not platform.within(limit, lambda: stalled.aborted):
            pytest.fail(
                f"Expected a timeout of {TIMEOUT_SECONDS} s, but a try was still open after {limit} s"
            )
        if (waited := time.monotonic() - began) < TIMEOUT_SECONDS:
            pytest.fail(f"Expected a timeout of {TIMEOUT_SECONDS} s, but a try ended after {waited:.1f} s")

    assert member(platform.wait_for_try(sent, 2), "attempt_count") == 1, "A timeout is a failed try"


@clause("CB-TIMER-SWEEP")
def test_an_expired_claim_is_released_by_the_next_sweep(unhurried: Unhurried) -> None:
    platform, event = unhurried.platform, unhurried.abandoned
    limit = SWEEP_SECONDS + SLACK_SECONDS
    left = unhurried.expired_at + limit - time.monotonic()
    if not platform.within(left, lambda: platform.outbox.status(event.event_id) != "claiming"):
        pytest.fail(f"Expected a sweep every {SWEEP_SECONDS} s, but an expired claim was kept for {limit} s")
