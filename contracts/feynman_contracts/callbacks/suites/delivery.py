"""From webhook to receiver: order, retries and dead letters (D-04)."""

import time
from functools import partial

from feynman_harness.api import Answer, Delivery, Gate, Row, clause, matrix

from ..platform import (
    HANDOFF,
    ORDINARY,
    REFUND,
    Platform,
    Sent,
    assert_in_order,
    member,
    new_message,
    types_of,
)
from ..prerequisites import WAITS_FOR_RETRIES

CLOCK_SLACK_SECONDS = 1
LEAD_SECONDS = 2


@clause("CB-ORDER-FLOW")
def test_a_conversations_events_arrive_in_order(platform: Platform) -> None:
    first = platform.send(new_message(REFUND))
    second = platform.send(new_message(open_id=first.message["open_id"]))
    assert_in_order(platform.settle(first), [(first, HANDOFF), (second, ORDINARY)])


@clause("CB-ORDER-FLOW")
def test_order_does_not_rest_on_where_the_rows_lie(platform: Platform) -> None:
    """Events whose times tie come in the table's order, which is right only by luck."""
    message = new_message()
    with Gate() as gate:
        platform.answer(message, Answer(gate=gate), Answer())
        first = platform.send(message)
        platform.wait_for_try(first)
        second = platform.send(new_message(REFUND, open_id=message["open_id"]))
        platform.outbox.rewrite(second.message["message_id"], HANDOFF[::-1])
    deliveries = platform.settle(first)

    own = [each for each in deliveries if member(each, "source_message_id") == second.message["message_id"]]
    assert_in_order(own, [(second, HANDOFF)])


@clause("CB-ORDER-RETRIES")
def test_nothing_overtakes_an_event_that_waits_for_its_retry(platform: Platform) -> None:
    [first] = platform.park()
    message = new_message(REFUND, open_id=first.message["open_id"])
    platform.answer(message, Answer(503), Answer(), event_type="intent.resolved")
    second = platform.send(message)
    platform.pass_a_sentinel()

    deliveries = platform.settle(first)
    if overtaking := _overtaking(deliveries):
        raise AssertionError(overtaking)
    with platform.given_plain_order():
        assert_in_order(deliveries, [(first, ORDINARY), (second, HANDOFF)])


@clause("CB-ORDER-ISOLATION")
def test_a_blocked_conversation_delays_no_other(platform: Platform) -> None:
    [blocked] = platform.park()
    assert set(types_of(platform.settle(platform.send()))) == set(ORDINARY)
    assert platform.outbox.status(blocked.event_id) == "retrying"


@clause("CB-ORDER-CONCURRENT")
def test_a_stalled_request_holds_up_its_own_conversation_only(platform: Platform) -> None:
    message = new_message()
    with Gate() as gate:
        platform.answer(message, Answer(gate=gate))
        stalled = platform.send(message)
        held = platform.wait_for_try(stalled)
        platform.pass_a_sentinel()
        assert not held.aborted, "The other conversation had to wait for the stalled request to time out"
        assert platform.deliveries(stalled) == [held]


@matrix(__file__, "answers")
def test_the_receivers_answer_decides(platform: Platform, row: Row) -> None:
    message = new_message()
    platform.answer(message, Answer(**row["answer"], body=b""), Answer())
    elsewhere = partial(platform.stack.sink.deliveries, lambda delivery: delivery.path == "/elsewhere")
    before = len(elsewhere())
    sent = platform.send(message)
    platform.settle(sent)

    assert len(elsewhere()) - before == 0, "Requests followed the redirect"
    event_ids = [member(each, "event_id") for each in platform.tries(sent)]
    assert len(event_ids) == row["tries"], f"The wrong number of tries followed the answer {row['id']}"
    assert len(set(event_ids)) == 1, "A retry must keep the event_id, on which receivers dedup"


@clause("CB-RETRY-SCHEDULE")
def test_each_failure_waits_its_turn_of_the_schedule(platform: Platform) -> None:
    outbox, schedule = platform.outbox, platform.option("retry_schedule")
    max_tries = platform.require_tries(2)
    earliest = outbox.now()
    [sent] = platform.park()
    platform.answer(sent.message, Answer(500))
    due, sessions = sent.was_due, [sent.session_id]

    while True:
        failures = len(platform.tries(sent))
        wait = schedule[min(failures, len(schedule)) - 1]
        if not earliest - CLOCK_SLACK_SECONDS <= due - wait <= outbox.now() + CLOCK_SLACK_SECONDS:
            raise AssertionError(
                f"Expected a wait of {wait} s after failure {failures}, got {due - outbox.now():.0f} s"
            )
        if failures >= min(max_tries - 1, len(schedule) + 1):
            return
        earliest = outbox.now()
        outbox.hurry(sessions)
        [(_, due)] = platform.stack.wait(lambda: outbox.postpone(sessions), "the next failure").values()


@clause("CB-RETRY-SCHEDULE")
def test_a_retry_is_not_sent_early(platform: Platform) -> None:
    [waiting] = platform.park()
    tries = len(platform.tries(waiting))
    platform.pass_a_sentinel()
    assert len(platform.tries(waiting)) == tries, "A retry was sent before it was due"

    due = time.monotonic() + LEAD_SECONDS
    platform.outbox.change(waiting.event_id, due_in=LEAD_SECONDS)
    platform.send()  # wakes a sender that is told of new events
    platform.wait(lambda: platform.is_accepted(waiting), "a retry that has fallen due")
    if (early := due - platform.tries(waiting)[-1].arrived_at) > CLOCK_SLACK_SECONDS:
        raise AssertionError(f"Expected a retry when it was due, got it {early:.1f} s early")


@clause("CB-RETRY-RECORDS")
def test_every_try_is_recorded_and_a_retry_says_why(platform: Platform) -> None:
    platform.require_tries(3)
    message = new_message()
    platform.answer(message, Answer(503), Answer(hang_up=True), Answer(202))
    sent = platform.send(message)
    platform.settle(sent)
    tries = platform.tries(sent)

    assert [member(each, "attempt_count") for each in tries] == [0, 1, 2]
    assert member(tries[1], "last_error") == "callback returned status 503"
    assert str(member(tries[2], "last_error")).startswith("callback request failed: ")
    query = "select attempt_no, response_status from callback_attempt where event_id = %s order by 1"
    attempts = partial(platform.stack.db.rows, query, [member(tries[0], "event_id")])
    platform.stack.wait(lambda: len(attempts()) >= 3, "a record of each try")
    assert [tuple(row.values()) for row in attempts()] == [(1, 503), (2, None), (3, 202)]


@clause("CB-DEAD-LETTER")
def test_an_event_that_runs_out_of_tries_is_a_dead_letter(platform: Platform) -> None:
    sent, event_id = _dead_letter(platform)

    tries, max_tries = len(platform.tries(sent)), platform.option("max_tries")
    assert tries == max_tries, "An event that was always refused did not get `max_tries` tries"
    assert platform.outbox.status(event_id) == "dead_letter"
    letter = platform.stack.db.row("select * from callback_dead_letter where event_id = %s", [event_id])
    assert (letter["event_type"], letter["attempt_count"]) == (ORDINARY[0], max_tries)
    assert "500" in (letter["final_error"] or "")


@clause("CB-DEAD-RELEASES")
def test_a_dead_letter_lets_its_conversation_go_on(platform: Platform) -> None:
    first, _ = _dead_letter(platform)
    later = platform.send(new_message(open_id=first.message["open_id"]))
    deliveries = platform.settle(first)

    if overtaking := _overtaking(deliveries):
        raise platform.lacking(WAITS_FOR_RETRIES, overtaking)
    with platform.given_plain_order():
        assert_in_order(deliveries, [(first, ORDINARY), (later, ORDINARY)])


@clause("CB-DEAD-REPLAY")
def test_an_admin_replays_a_dead_letter_at_the_tail_of_its_conversation(platform: Platform) -> None:
    http, route = platform.stack.http, "/api/admin/dead-letters"
    admin, user = platform.stack.credentials("operator", role="admin"), platform.stack.credentials("user")
    first, event_id = _dead_letter(platform)
    replay = partial(http.post, f"{route}/{event_id}/replay")

    def is_listed() -> bool:
        return event_id in http.get(route, headers=admin).text

    assert [replay().status_code, replay(headers=user).status_code] == [401, 403]
    assert http.get(route, headers=user).status_code == 403
    assert is_listed()
    platform.answer(first.message, Answer(500), Answer())  # it gets fresh tries
    message = new_message(open_id=first.message["open_id"])
    with Gate() as gate:
        platform.answer(message, Answer(gate=gate))
        later = platform.send(message)
        assert [replay(headers=admin).status_code for _ in range(2)] == [200, 404]
        platform.pass_a_sentinel()

    deliveries = platform.settle(first)
    assert_in_order(deliveries, [(first, ORDINARY), (later, ORDINARY), (first, ORDINARY[:1])])
    assert [member(each, "event_id") for each in deliveries[-2:]] == [event_id] * 2
    assert platform.outbox.status(event_id) == "delivered"
    assert not is_listed()


@clause("CB-SECRETS")
def test_neither_secret_reaches_a_table_a_log_or_an_answer(platform: Platform) -> None:
    stack = platform.stack
    refusal = platform.post(new_message(), headers=platform.signed(b""))
    sent, _ = _dead_letter(platform)

    places = {"the log": stack.logs(), "a refusal": refusal.text, "an acknowledgement": str(sent.ack)}
    places["a callback"] = " ".join(f"{each.headers} {each.text}" for each in platform.deliveries(sent))
    for table in (each.as_string() for each in stack.db.tables()):
        places[table] = stack.db.value(f"select string_agg(whole::text, ' ') from {table} whole") or ""
    secrets = [stack.values["webhook_secret"], stack.values["callback_secret"]]
    assert [place for place, text in places.items() if any(secret in text for secret in secrets)] == []


def _overtaking(deliveries: list[Delivery]) -> str | None:
    """Says which event of one conversation came between the tries of another, if any did."""
    ids = [member(each, "event_id") for each in deliveries]
    for place, event_id in enumerate(ids[1:], 1):
        if event_id != ids[place - 1] and event_id in ids[:place]:
            between, retried = types_of(deliveries[place - 1 : place + 1])
            return f"Expected all tries of {retried} first, got {between} between them"
    return None


def _dead_letter(platform: Platform) -> tuple[Sent, str]:
    """A settled conversation whose first event was refused every time, and that event's id."""
    message = new_message()
    # One try too many is accepted, so that a service which never gives up fails at once.
    platform.answer(message, *[Answer(500)] * platform.option("max_tries"), Answer())
    sent = platform.send(message)
    platform.settle(sent)
    return sent, member(platform.wait_for_try(sent), "event_id")
