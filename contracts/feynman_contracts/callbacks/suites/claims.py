"""The claim of D-02: what it takes and in which order, its limit, its lock and its timeout."""

from collections import Counter
from datetime import UTC, datetime
from functools import partial

from feynman_harness.api import Answer, Gate, Inconclusive, Row, chance, clause, matrix

from ..platform import Parked, Platform, member

SURPLUS = 5
MARGIN_SECONDS = 10
COMMIT_SECONDS = 3
CLAIMED = "from callback_event where status = 'claiming' and session_id::text = any(%s)"


@clause("CB-CLAIM-STATUS")
def test_an_event_is_claimed_before_it_is_sent(platform: Platform) -> None:
    outbox = platform.outbox
    [event] = platform.park()
    began = outbox.now()
    with Gate() as gate:
        platform.answer(event.message, Answer(gate=gate), Answer())
        # Too young to be released, so that a claim which keeps this time can still be seen.
        earlier = datetime.fromtimestamp(began - outbox.claim_timeout / 2, UTC)
        outbox.change(event.event_id, due_in=0, claimed_at=earlier)
        platform.wait(lambda: platform.tries(event)[-1].answer.gate, "a retry")
        platform.require_claim_of(platform.tries(event)[-1])
        claimed_at = platform.stack.db.value(
            "select claimed_at from callback_event where id = %s", [event.event_id]
        )
    if claimed_at == earlier:
        raise AssertionError("Expected a claim to set its time, but it kept the row's old one")


@matrix(__file__, "unclaimable")
def test_a_claim_leaves_alone(platform: Platform, row: Row) -> None:
    outbox = platform.outbox
    [event] = platform.park()
    tries, status = len(platform.tries(event)), row["set"].get("status", "retrying")
    outbox.change(event.event_id, due_in=row.get("due_in", -60), **row["set"])
    try:
        # A sender that has come to this message's last event has looked at all that was due before it.
        sentinel = platform.send()
        platform.wait(lambda: platform.tries(sentinel, "reply.generated"), "another conversation's events")
        is_untouched = outbox.status(event.event_id) == status and len(platform.tries(event)) == tries
    finally:
        before = {"platform": platform.name, "status": "retrying"}
        outbox.change(event.event_id, due_in=0, **{name: before[name] for name in row["set"]})
    if not is_untouched:
        raise AssertionError(f"Expected an event that {row['is']} to be left alone, but a worker took it")


@clause("CB-CLAIM-ORDER")
def test_the_events_that_have_been_due_longest_are_claimed_first(platform: Platform) -> None:
    with Gate() as gate:
        crowd = _crowd(platform, gate)
        sessions = [each.session_id for each in crowd]
        # The first made is due last and the last made first. Between them, no other column gives the order.
        middle = chance.sample(crowd[1:-1], len(crowd) - 2)
        queue = [each.event_id for each in (crowd[-1], *middle, crowd[0])]
        # With these statistics the planner reads the table, and no index happens to give the order.
        with platform.outbox.statistics_of_an_empty_table():
            platform.outbox.make_overdue({id: len(queue) - place for place, id in enumerate(queue)})
            _first_claims(platform, sessions)

            def claimed_places() -> list[int]:
                """A service with senders for the whole crowd is judged by its first claim."""
                claims = _first_claims(platform, sessions)
                if len(claims) == len(queue):
                    first = min((claim["written_by"] for claim in claims), key=int)
                    return [len(queue)] if {"id": queue[-1], "written_by": first} in claims else []
                return sorted(queue.index(claim["id"]) + 1 for claim in claims)

            def none_is_passed_over() -> bool:
                places = claimed_places()
                return places == list(range(1, len(places) + 1))

            # Of two claims at once, the one with the later events may commit first.
            if not platform.within(COMMIT_SECONDS, none_is_passed_over):
                raise AssertionError(
                    f"Expected a claim to take the longest due of {len(queue)} events, got those in the places "
                    f"{claimed_places()}"
                )


@clause("CB-CLAIM-LIMIT")
def test_no_claim_exceeds_its_limit_even_under_stale_statistics(platform: Platform) -> None:
    limit = platform.option("claim_limit")
    with Gate() as gate:
        sessions = [each.session_id for each in _crowd(platform, gate)]
        with platform.outbox.statistics_of_an_empty_table():
            # By transaction, since a service may give each row of one claim a time of its own.
            platform.outbox.hurry(sessions)
            claims = _first_claims(platform, sessions)
    largest = max(Counter(claim["written_by"] for claim in claims).values())
    assert largest <= limit, "One claim took more events than `claim_limit`"


@clause("CB-CLAIM-FREE-SENDERS")
def test_a_worker_claims_only_what_it_can_send_at_once(platform: Platform) -> None:
    stack = platform.stack
    with Gate() as gate:
        sessions = [each.session_id for each in _crowd(platform, gate)]
        platform.outbox.hurry(sessions)
        _first_claims(platform, sessions)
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
    platform.require_claims()
    for lead_seconds in (0.1, 2, 20):  # it must be locked before it is due; on a busy machine, try again
        [event] = platform.park()
        outbox.change(event.event_id, due_in=lead_seconds)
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
            assert not platform.is_accepted(event), "An event was sent while another held it"
        assert platform.settle(event)
        return
    raise Inconclusive("The check could not lock an event before it fell due")


@clause("CB-CLAIM-TIMEOUT")
def test_a_claim_is_released_just_after_its_timeout_and_not_just_before(platform: Platform) -> None:
    outbox = platform.outbox
    margin = min(MARGIN_SECONDS, outbox.claim_timeout / 3)
    platform.require_claims()
    young, old, finished = platform.park(3)
    long_ago = datetime.fromtimestamp(outbox.now() - 2 * outbox.claim_timeout, UTC)
    outbox.change(finished.event_id, status="dead_letter", claimed_at=long_ago)
    ages = {young.event_id: outbox.claim_timeout - margin, old.event_id: outbox.claim_timeout + margin}
    pinned_at = outbox.now()
    outbox.abandon(list(ages))

    def old_is_sent() -> bool:
        """The ages are held still, so that a sweep that comes late sees the same."""
        nonlocal pinned_at
        is_sent = platform.is_accepted(old)
        began = outbox.now()
        held = outbox.set_claim_ages(ages, older_than=margin)
        if young.event_id not in held and outbox.now() - pinned_at > margin:
            raise Inconclusive("The check itself stalled until the younger claim had expired too")
        if young.event_id not in held:
            raise AssertionError(
                f"Expected a claim to be kept for {outbox.claim_timeout:g} s, but it was released {margin:g} s sooner"
            )
        pinned_at = began
        outbox.hurry([old.session_id])
        return is_sent

    try:
        outbox.set_claim_ages(ages)
        platform.stack.wait(old_is_sent, f"the release and delivery of a claim {margin:g} s past its timeout")
        assert outbox.status(finished.event_id) == "dead_letter", "An old event was released with no claim"
    finally:
        outbox.change(finished.event_id, status="retrying")
        outbox.expire_claims(young.event_id)
    platform.settle(young, old)


@clause("CB-CLAIM-ALONE")
def test_an_event_whose_second_claim_expired_is_retried_alone(platform: Platform) -> None:
    outbox = platform.outbox
    platform.require_tries(3)
    platform.require_claims()
    suspect, sentinel, bystander = platform.park(3)
    platform.answer(suspect.message, Answer(500), Answer())
    outbox.change(suspect.event_id, due_in=0)
    platform.wait(
        lambda: len(platform.tries(suspect)) == 2 and outbox.status(suspect.event_id) == "retrying",
        "a second failure",
    )
    with Gate() as gate:
        platform.answer(bystander.message, Answer(gate=gate), Answer())
        outbox.change(bystander.event_id, due_in=0)
        platform.wait(lambda: platform.tries(bystander)[-1].answer.gate, "a retry")
        # The worker has had its turn to claim the suspect by the time a later sweep releases the sentinel.
        for event in (suspect, sentinel):
            outbox.abandon([event.event_id])
            outbox.expire_claims(event.event_id)
            platform.wait(lambda: outbox.status(event.event_id) != "claiming", "a release")  # noqa: B023
        assert outbox.status(suspect.event_id) == "retrying", "An expired event was claimed beside another"
    platform.settle(suspect, sentinel, bystander)


def _crowd(platform: Platform, gate: Gate) -> list[Parked]:
    """More waiting conversations than one claim may take, whose next tries stop at the gate."""
    platform.require_claims()
    crowd = platform.park(platform.option("claim_limit") + SURPLUS)
    for each in crowd:
        platform.answer(each.message, Answer(gate=gate))
    return crowd


def _first_claims(platform: Platform, sessions: list[str]) -> list[dict[str, str]]:
    """Waits until a retry of the crowd is at the gate, and returns the claims on the crowd."""
    stack = platform.stack
    stack.wait(
        lambda: stack.sink.deliveries(lambda d: bool(d.answer.gate) and member(d, "session_id") in sessions),
        "a retry",
    )
    claims = stack.db.rows(f"select id::text, written_by {CLAIMED}", [sessions])
    assert claims, "An event is being sent, yet none has the status 'claiming'"
    return claims
