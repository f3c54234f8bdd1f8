from dataclasses import replace
from datetime import UTC, datetime

import pytest

from feynman_harness.trial.background import Background
from feynman_harness.trial.history import Attempt, History
from feynman_harness.trial.pace import Pace
from feynman_harness.trial.plans import CheckUp, Restart
from tests.harness.oracles.scripted import (
    START,
    call,
    clean,
    faulted,
    history,
    insert,
    judge,
    once,
    update,
    verdicts,
)

ORDER, LINE = insert("orders", key="k1"), insert("lines", quantity=2)
DEDUPLICATING = once(ORDER, LINE), clean((0, 0), [201, 409], ORDER, LINE)
REPEATING = once(ORDER, LINE), clean((0, 0), [201, 201], ORDER, LINE, ORDER, LINE)
CLAUSE = "FAULT-OUTCOME"


def moment(seconds):
    return datetime.fromtimestamp(START + seconds, UTC).isoformat()


@pytest.mark.parametrize(
    ("seen", "runs", "harm"),
    [
        (faulted([500, 200], ORDER, LINE), DEDUPLICATING, None),
        (faulted([None, 409], ORDER, LINE, committed=True), DEDUPLICATING, None),
        (faulted([400]), DEDUPLICATING, None),
        (faulted([500, 201], ORDER, LINE, ORDER, LINE, committed=True), REPEATING, None),
        (faulted([201]), DEDUPLICATING, "lost"),
        (faulted([500, 200], ORDER, committed=True), DEDUPLICATING, "partial"),
        (faulted([400], ORDER), DEDUPLICATING, "partial"),
        (faulted([500, 201], ORDER, ORDER, LINE, committed=True), DEDUPLICATING, "doubled"),
        (faulted([201], ORDER, LINE, ORDER, LINE, committed=True), REPEATING, "doubled"),
        (faulted([500, 201], ORDER, LINE, ORDER, LINE), REPEATING, "doubled"),
        (faulted([400], ORDER, LINE, committed=True), REPEATING, "status"),
        (faulted([None, 401], ORDER, LINE, committed=True, restarted=True), REPEATING, None),
    ],
)
def test_the_outcome_is_that_of_once_twice_or_not_at_all(seen, runs, harm):
    assert verdicts(seen, *runs) == [(CLAUSE, harm)] * bool(harm)


def test_a_finding_shows_the_rows_against_the_nearest_outcome():
    [found] = judge(faulted([500, 201], ORDER, ORDER, LINE, committed=True), *REPEATING)

    assert found.what == "Partial, against the request sent twice: missing row in lines"
    assert (found.missing, found.extra) == ((("row in lines", {"quantity": 2}),), ())


@pytest.mark.parametrize(
    ("made", "is_doubled"),
    [
        (call(cents=9), True),
        (call(cents=9, id=4), True),
        (call(cents=9, idempotency_key="k1"), False),
        (call(cents=9, eventId="e1"), False),
        (call(cents=9, headers={"idempotency-key": "k1"}), False),
        (call(cents=9, headers={"webhook-id": "m1"}), False),
        (call("PUT", cents=9), False),
        (call("GET"), False),
        (call(upstream="model"), False),
    ],
)
def test_a_repeated_call_counts_once_only_if_its_receiver_can_tell(made, is_doubled):
    assert verdicts(faulted([500, 201], made, made), once(made)) == [(CLAUSE, "doubled")] * is_doubled


def test_a_call_under_a_new_key_is_doubled():
    first, second, third, fourth = (call(idempotency_key=f"{n}f3a9c1e77") for n in range(4))

    assert verdicts(faulted([500, 201], third, fourth), once(first), once(second)) == [(CLAUSE, "doubled")]
    assert verdicts(faulted([500, 201], third), once(first), once(second)) == []


@pytest.mark.parametrize("upstream", ["payments", "model"])
def test_a_refused_call_counts_as_not_made(upstream):
    refused = call(upstream=upstream, accepted=False)

    assert verdicts(faulted([201], ORDER, refused), once(ORDER, call(upstream=upstream))) == [
        (CLAUSE, "partial")
    ]


def test_a_put_that_is_taken_back_leaves_nothing():
    assert verdicts(faulted([409], call("PUT"), call("DELETE")), once(call("PUT"))) == []


def order_with_line(number, token, at, *, line_of=None, days=30):
    return (
        insert(
            "orders",
            id=number,
            invoice=f"INV-{number}",
            token=token,
            made=moment(at),
            ends=moment(at + days * 86400),
        ),
        insert("lines", order_id=line_of or number),
    )


@pytest.mark.parametrize(
    ("changes", "places"),
    [
        (order_with_line(3, "$argon2$Zm9v/+x", 300), set()),
        (order_with_line(3, "$argon2$Zm9v/+x", 300, line_of=2), {"wrong lines.order_id"}),
        (order_with_line(3, "$argon2$Zm9v/+x", 300, days=60), {"wrong orders.ends"}),
    ],
)
def test_gaps_in_sequences_times_and_random_text_are_noise_but_references_and_terms_are_not(changes, places):
    runs = once(*order_with_line(1, "$argon2$a/b+cd", 0)), once(*order_with_line(8, "$argon2$Q+w/erty", 0))
    serials = {"orders.id": "orders.id", "lines.order_id": "orders.id"}

    found = judge(faulted([500, 201], *changes, at=300), *runs, serials=serials)

    assert {place for violation in found for place in violation.places} == places


def test_a_term_in_whole_seconds_moves_with_the_clock_though_clean_runs_agreed():
    def session(at):
        return insert("sessions", expires=START + at + 3600, text=moment(at + 3600))

    assert verdicts(faulted([500, 201], session(200), at=200), once(session(0)), once(session(0))) == []


def test_to_move_a_time_to_the_present_is_no_effect_but_to_extend_it_is():
    row = {"id": 1, "until": moment(-500)}
    touched, extended = update("users", row, until=moment(0)), update("users", row, until=moment(86400))

    assert verdicts(faulted([201], ORDER, touched), once(ORDER)) == []
    assert verdicts(faulted([201], ORDER), once(ORDER, extended)) == [(CLAUSE, "partial")]


def test_bookkeeping_is_known_or_declared_and_never_guessed():
    runs, working = [once(insert("jobs", attempts=1))], Pace(has_background_work=True)
    seen = faulted([201], insert("jobs", attempts=2), insert("pgboss.job", n=1))

    assert verdicts(seen, *runs, pace=working) == [(CLAUSE, "partial")]
    assert verdicts(seen, *runs, pace=working, bookkeeping=("Jobs.attempts",)) == []


def test_a_job_that_no_worker_takes_must_still_be_in_its_queue():
    assert verdicts(faulted([201], ORDER), once(ORDER, insert("pgboss.job", n=1))) == [(CLAUSE, "partial")]


@pytest.mark.parametrize(("table", "found"), [("redis.LIMITS:?", False), ("redis.credits:?", True)])
def test_only_a_known_rate_limiter_may_count_a_retry(table, found):
    seen = faulted([500, 201], ORDER, insert(table, value="2"))

    assert bool(verdicts(seen, once(ORDER, insert(table, value="1")))) == found


def test_what_an_idle_service_or_a_start_writes_is_left_out_and_other_rows_of_that_table_are_not():
    ticks = Pace(Background(changes=(insert("events", kind="tick"), update("workers", {"n": 1}, n=2))))
    runs = once(insert("events", kind="paid")), History(Restart(), changes=(insert("processes", pid=7),))
    noise = insert("events", kind="tick"), update("workers", {"n": 5}, n=6), insert("processes", pid=9)

    assert (
        verdicts(faulted([201], *noise, insert("events", kind="paid"), restarted=True), *runs, pace=ticks)
        == []
    )
    assert verdicts(faulted([201], *noise, restarted=True), *runs, pace=ticks) == [(CLAUSE, "lost")]


@pytest.mark.parametrize(
    ("status", "effects", "harms"), [(201, [ORDER], []), (201, [], ["lost"]), (409, [], ["error"])]
)
def test_a_service_that_has_had_faults_must_still_do_the_work(status, effects, harms):
    assert verdicts(history(CheckUp(), [[status]], *effects), once(ORDER)) == [
        ("FAULT-STUCK", h) for h in harms
    ]


def test_an_error_under_status_200_and_a_form_that_is_shown_again_are_refusals():
    graphql = replace(faulted([200]), attempts=((Attempt(200, reports_error=True),),))

    assert verdicts(graphql, once(ORDER)) == []
    assert verdicts(faulted([200]), clean((0,), [302], ORDER)) == []
    assert verdicts(faulted([302]), clean((0,), [302], ORDER)) == [(CLAUSE, "lost")]
