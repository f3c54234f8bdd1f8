"""The claim of D-02: its limit, its lock and its timeout."""

from collections import Counter
from functools import partial

from feynman_harness.api import Answer, Gate, Inconclusive, clause

from ..platform import Platform, member

SURPLUS = 5
MARGIN_SECONDS = 10
CLAIMED = "from callback_event where status = 'claiming' and session_id::text = any(%s)"


@clause("CB-CLAIM-LIMIT")
def test_no_claim_exceeds_its_limit_even_under_stale_statistics(platform: Platform) -> None:
    limit = platform.option("claim_limit")
    with Gate() as gate:
        sessions = _crowd(platform, gate)
        with platform.outbox.statistics_of_an_empty_table():
            # By transaction, since a service may give each row of one claim a time of its own.
            claims = _release_crowd(platform, sessions, "written_by")
    largest = max(Counter(claim["written_by"] for claim in claims).values())
    assert largest <= limit, f"One claim took {largest} events, and the limit is {limit}"


@clause("CB-CLAIM-FREE-SENDERS")
def test_a_worker_claims_only_what_it_can_send_at_once(platform: Platform) -> None:
    stack = platform.stack
    with Gate() as gate:
        sessions = _crowd(platform, gate)
        _release_crowd(platform, sessions)
        claimed = partial(stack.db.rows, f"select id::text {CLAIMED}", [sessions])

        def all_are_being_sent() -> bool:
            open_requests = stack.sink.deliveries(lambda d: d.answer.gate is gate and not d.aborted)
            return {claim["id"] for claim in claimed()} == {
                member(each, "event_id") for each in open_requests
            }

        stack.wait(all_are_being_sent, "every claimed event to be on its way")
        for _ in range(3):  # each wakes a worker that has no sender free
            platform.send()
        senders = platform.option("claim_limit") * len(stack.running)
        assert len(claimed()) <= senders, f"More events are claimed than there are senders ({senders})"


@clause("CB-CLAIM-SKIP-LOCKED")
def test_a_claim_passes_over_an_event_that_another_holds(platform: Platform) -> None:
    db, outbox = platform.stack.db, platform.outbox
    for lead_seconds in (0.1, 2, 20):  # it must be locked before it is due; on a busy machine, try again
        [event] = platform.park()
        db.execute(
            "update callback_event set next_attempt_at = now() + make_interval(secs => %s) where id = %s",
            [lead_seconds, event.event_id],
        )
        row = "select from callback_event where id = %s and status = 'retrying' and next_attempt_at"
        with db.connection.transaction():
            if not db.exists(f"{row} > clock_timestamp() for update", [event.event_id]):
                continue
            platform.stack.wait(
                partial(db.exists, f"{row} < clock_timestamp()", [event.event_id]), "it to be due"
            )
            other = platform.send()
            platform.stack.wait(
                lambda: platform.tries(other) or outbox.blocked_by_us(),  # noqa: B023
                "another conversation's event",
            )
            assert platform.tries(other), "The claim waits for a locked event instead of passing over it"
            assert platform.tries(event)[-1].answer.status == 500, "An event was sent while another held it"
        assert platform.settle(event)
        return
    raise Inconclusive("The check could not lock an event before it fell due")


@clause("CB-CLAIM-TIMEOUT")
def test_a_claim_is_released_just_after_its_timeout_and_not_just_before(platform: Platform) -> None:
    outbox = platform.outbox
    margin = min(MARGIN_SECONDS, outbox.claim_timeout / 3)
    young, old = platform.park(2)
    ages = {young.event_id: outbox.claim_timeout - margin, old.event_id: outbox.claim_timeout + margin}
    pinned_at = outbox.now()
    outbox.abandon(list(ages))

    def old_is_sent() -> bool:
        """The ages are held still, so that a sweep that comes late sees the same."""
        nonlocal pinned_at
        is_sent = platform.tries(old)[-1].answer.status == 200
        began = outbox.now()
        held = outbox.set_claim_ages(ages, older_than=margin)
        if young.event_id not in held and outbox.now() - pinned_at > margin:
            raise Inconclusive("The check itself stalled until the younger claim had expired too")
        assert young.event_id in held, f"A claim was released {margin:g} s before its timeout"
        pinned_at = began
        outbox.hurry([old.session_id])
        return is_sent

    try:
        outbox.set_claim_ages(ages)
        platform.stack.wait(old_is_sent, f"the release and delivery of a claim {margin:g} s past its timeout")
    finally:
        outbox.expire_claims(young.event_id)
    platform.settle(young, old)


def _crowd(platform: Platform, gate: Gate) -> list[str]:
    """More waiting conversations than one claim may take, whose next tries stop at the gate."""
    crowd = platform.park(platform.option("claim_limit") + SURPLUS)
    for each in crowd:
        platform.answer(each.message, Answer(gate=gate))
    return [each.session_id for each in crowd]


def _release_crowd(platform: Platform, sessions: list[str], column: str = "id") -> list[dict[str, object]]:
    """Make them all due at once, and return the first claims seen."""
    stack = platform.stack
    platform.outbox.hurry(sessions)
    stack.wait(
        lambda: stack.sink.deliveries(lambda d: bool(d.answer.gate) and member(d, "session_id") in sessions),
        "a retry",
    )
    claims = stack.db.rows(f"select {column} {CLAIMED}", [sessions])
    assert claims, "An event is being sent, yet none has the status 'claiming'"
    return claims
