"""Two sender processes on one outbox."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import pytest

from feynman_harness.api import Answer, Delivery, Gate, Inconclusive, Lab, ServiceProcess, clause

from ..platform import ORDINARY, Platform, Sent, assert_in_order, member, new_message
from ..senders import paused, resumed, second_sender

pytestmark = pytest.mark.xdist_group("callback-workers")

CONVERSATIONS, MESSAGES = 5, 5  # of four events each
UNHURRIED = Answer(takes_seconds=0.003)


@dataclass(frozen=True)
class Pair:
    """`first` also serves the webhook."""

    platform: Platform
    first: list[ServiceProcess]
    second: list[ServiceProcess]


@pytest.fixture(scope="module")
def pair(lab: Lab) -> Iterator[Pair]:
    with lab.launch() as stack:
        platform, first = Platform(lab, stack), stack.running
        [probe] = platform.park()
        with second_sender(stack) as second:
            with paused(first):
                platform.settle(probe)  # or every check below could pass on one sender alone
            yield Pair(platform, first, second)


@clause("CB-CLAIM-ONCE")
def test_two_workers_send_each_of_a_hundred_events_once(pair: Pair) -> None:
    pair.platform.stack.sink.script("", UNHURRIED)
    deliveries = pair.platform.settle(*(sent for talk in _talk(pair.platform) for sent in talk))

    _assert_no_duplicates(deliveries)
    assert len(deliveries) == CONVERSATIONS * MESSAGES * len(ORDINARY)


@clause("CB-CLAIM-ONCE")
def test_a_worker_leaves_alone_what_another_is_sending(pair: Pair) -> None:
    platform, message = pair.platform, new_message()
    [probe] = platform.park()
    with Gate() as gate, paused(pair.second):
        platform.answer(message, Answer(gate=gate), Answer())
        sent = platform.send(message)
        platform.wait_for_try(sent)
        with paused(pair.first), resumed(pair.second):
            platform.settle(probe)
    _assert_no_duplicates(platform.settle(sent))


@clause("CB-ORDER-WORKERS")
def test_order_holds_across_workers_and_their_retries(pair: Pair) -> None:
    platform = pair.platform
    platform.require_tries(2)
    tried: set[str] = set()

    def fail_every_seventh_event_once(delivery: Delivery) -> Answer:
        is_new = member(delivery, "event_id") not in tried
        tried.add(member(delivery, "event_id"))
        return Answer(503) if is_new and len(tried) % 7 == 0 else UNHURRIED

    platform.stack.sink.script("", fail_every_seventh_event_once)
    try:
        talks = _talk(platform)
        platform.settle(*(talk[0] for talk in talks))
    finally:
        platform.stack.sink.script("", Answer())
    for talk in talks:
        assert_in_order(platform.deliveries(talk[0]), [(sent, ORDINARY) for sent in talk])


@clause("CB-CLAIM-FENCE")
@pytest.mark.parametrize("successor", ["delivered", "claiming"], ids=["has-delivered", "is-still-sending"])
def test_a_zombies_late_failure_is_refused(pair: Pair, successor: str) -> None:
    platform, outbox, message = pair.platform, pair.platform.outbox, new_message()
    platform.require_tries(2)
    platform.require_claims()
    with Gate() as zombies, Gate() as successors, paused(pair.second):
        platform.answer(message, Answer(500, gate=zombies), Answer(gate=successors), Answer())
        sent = platform.send(message)
        late = platform.wait_for_try(sent)
        event_id = member(late, "event_id")
        with paused(pair.first):
            platform.require_claim_of(late)
            outbox.expire_claims(event_id)
            with resumed(pair.second):
                platform.wait_for_try(sent, 2)
                if successor == "delivered":
                    successors.open()
                    platform.settle(sent)
            if successor == "claiming":
                platform.require_claim_of(platform.tries(sent)[1])
            zombies.open()
            platform.stack.wait(lambda: late.answered or late.aborted, "the zombie's answer")
        platform.pass_a_sentinel()  # only the zombie runs, so it has reported by now

        assert outbox.status(event_id) == successor, (
            "A worker whose claim had expired overwrote its successor's"
        )
        assert len(platform.tries(sent)) == 2
    platform.settle(sent)


def _talk(platform: Platform) -> list[list[Sent]]:
    """Several conversations at once, each a list of its messages."""
    talks = [[platform.send()] for _ in range(CONVERSATIONS)]
    for _ in range(MESSAGES - 1):
        for talk in talks:
            talk.append(platform.send(new_message(open_id=talk[0].message["open_id"])))
    return talks


def _assert_no_duplicates(deliveries: list[Delivery]) -> None:
    """C8 promises exactly once only when nothing fails, and a sender that timed out has seen a failure."""
    timed_out = {
        member(each, "event_id")
        for each in deliveries
        if str(member(each, "last_error")).startswith("callback request failed")
    }
    counts = Counter(member(each, "event_id") for each in deliveries)
    repeated = {event_id for event_id, count in counts.items() if count > 1}
    assert not repeated - timed_out, (
        f"Expected each event once, but {len(repeated)} of {len(counts)} were sent more than once"
    )
    if repeated:
        raise Inconclusive(
            "A request timed out on this busy machine. Give the target a longer callback timeout."
        )
