import pytest

from feynman_harness.channels.step import Step, Transaction
from feynman_harness.trial.naming import Point
from feynman_harness.trial.plans import Pause, Schedule, Workers
from tests.harness.oracles.scripted import clean, history, insert, once, raced, update, verdicts

NOT_SERIAL = [("RACE-OUTCOME", "not serial")]


def stock(left):
    return update("stock", {"left": 10}, left=left)


RUNS = (
    clean((0, 1), [200, 200], stock(5)),
    clean((1, 0), [200, 403], stock(7)),
    clean((0,), [200], stock(8)),
    clean((1,), [200], stock(7)),
)


@pytest.mark.parametrize(
    ("seen", "found"),
    [
        (raced([201, 200], stock(5)), []),
        (raced([422, 200], stock(7)), []),
        (raced([200, 409], stock(8)), []),
        (raced([503, 200], stock(7)), []),
        (raced([409, 409]), []),
        (raced([200, 200], stock(8)), NOT_SERIAL),
        (raced([200, 409], stock(7)), NOT_SERIAL),
        (raced([200, 400], stock(8)), NOT_SERIAL),
        (raced([200, 400], stock(5)), [("RACE-OUTCOME", "status")]),
        (raced([200, 500], stock(8)), [("RACE-ERROR", "error")]),
        (raced([None, 200], stock(7)), [("RACE-ERROR", "error")]),
    ],
)
def test_two_requests_end_as_in_one_order_or_as_one_alone(seen, found):
    assert verdicts(seen, *RUNS) == found


def test_answers_go_by_request_and_not_by_who_was_sent_first():
    assert verdicts(raced([200, 422], stock(7), sides=(1, 0)), *RUNS) == []


def test_one_order_stands_for_both_when_the_requests_are_the_same():
    runs = clean((0, 1), [201, 400], stock(8)), clean((0,), [201], stock(8))

    assert verdicts(raced([400, 201], stock(8)), *runs, is_symmetric=True) == []
    assert verdicts(raced([409, 201], stock(8)), *runs, is_symmetric=True) == []
    assert verdicts(raced([201, 201], stock(6)), *runs, is_symmetric=True) == NOT_SERIAL


def test_an_error_that_a_serial_order_has_too_is_no_race():
    runs = clean((0, 1), [201, 500], stock(8)), clean((0,), [201], stock(8))

    assert verdicts(raced([500, 201], stock(8)), *runs, is_symmetric=True) == []


def test_a_deadlock_counts_even_if_the_service_hides_it():
    victim = Step(1, 1, Transaction(), "update stock", True, error="40P01")

    assert verdicts(raced([200, 200], stock(5), steps=[victim]), *RUNS) == [("RACE-ERROR", "error")]


def test_workers_and_a_paused_request_end_as_a_clean_run_does():
    order, shipment = insert("orders", id=1), insert("shipments", order=1)
    two_workers, paused = Schedule(0, workers=Workers("poll", "worker")), Pause(Point("RPUSH mail", True, 1))

    assert verdicts(history(two_workers, [[202]], order, shipment), once(order, shipment)) == []
    assert verdicts(history(two_workers, [[202]], order, shipment, shipment), once(order, shipment)) == [
        ("RACE-OUTCOME", "doubled")
    ]
    assert verdicts(history(paused, [[202]], order), once(order, shipment)) == [("RACE-OUTCOME", "partial")]


def test_two_requests_that_merge_before_a_worker_comes_are_serial():
    mail = insert("mails", to="ann")
    runs = clean((0, 1), [202, 202], mail, mail), clean((0,), [202], mail)

    assert verdicts(raced([202, 202], mail), *runs, is_symmetric=True) == NOT_SERIAL
    assert verdicts(raced([202, 202], mail), *runs, raced([202, 202], mail), is_symmetric=True) == []
    assert verdicts(raced([202, 202]), *runs, raced([202, 202], mail), is_symmetric=True) == NOT_SERIAL
