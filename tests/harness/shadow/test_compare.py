"""Comparison and noise. A side is a function of nothing, run once for old, once for the control."""

import random
import secrets
import time
import uuid
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from itertools import product

import pytest

from feynman_harness import store
from feynman_harness.compare.comparer import Comparer
from feynman_harness.compare.noise import Noise
from feynman_harness.compare.observation import Observation, Row
from feynman_harness.values import parse_body, parse_json
from tests.harness.shadow.scripted import compared

SERIALS = {"orders.id": "orders.id", "lines.id": "lines.id", "lines.order_id": "orders.id"}


def differences(old, control, new, sent=None):
    """Each argument is one side's cases. The result is the set of (where, kind)."""
    return compared(old, [control], new, SERIALS, sent)


def between(old, new, cases=3):
    first, *controls, last = ([side() for _ in range(cases)] for side in [old] * 5 + [new])
    return compared(first, controls, last, SERIALS)


def answers(*bodies):
    return [Observation(200, body) for body in bodies]


def field(make):
    return lambda: Observation(200, {"x": make()})


def writes(body="", **tables):
    return Observation(200, body, writes={(t, "insert"): list(map(Row, rows)) for t, rows in tables.items()})


def new_id():
    return str(uuid.uuid4())


def now(**later):
    return (datetime.now(UTC) + timedelta(**later)).isoformat()


@pytest.mark.parametrize(
    ("new", "kind"), [(["c9", "c9"], None), ([None, None], "type"), (["c9", "c10"], "reference")]
)
def test_a_job_id_and_its_duplicate(new, kind):
    sides = [answers(*({"jobId": id} for id in ids)) for ids in (["c1", "c1"], ["c5", "c5"], new)]

    assert differences(*sides) == ({("response.body.jobId", kind)} if kind else set())


@pytest.mark.parametrize(
    "ids", list(product(["123456", "a23456"], ["654321", "b54321"], ["111222", "c11222"]))
)
def test_a_hexadecimal_id_may_happen_to_be_all_digits(ids):
    assert differences(*(answers({"id": id, "url": f"/a/{id}"}) for id in ids)) == set()


def test_two_ids_cannot_become_one():
    only = new_id()

    assert between(field(new_id), field(lambda: only)) == {("response.body.x", "reference")}


NOISY = {
    "uuid": new_id,
    "hex": lambda: secrets.token_hex(4),
    "url-safe token": secrets.token_urlsafe,
    "base64": lambda: b64encode(secrets.token_bytes(32)).decode(),
    "prefixed": lambda: f"order_{new_id()}-v1",
    "in a sentence": lambda: f"订单 {secrets.token_hex(8)} was made at {now()}, see /orders/{new_id()}.",
    "time": now,
    "expiry": lambda: now(days=30),
    "unix time": time.time,
    "duration": lambda: random.randrange(1000),
    "duration in text": lambda: f"took {random.randrange(1000)} ms for 3 items",
    "ids as keys": lambda: {new_id(): 1, new_id(): 2},
    "shuffled": lambda: random.sample(range(20), 20),
}


@pytest.mark.parametrize("make", NOISY.values(), ids=NOISY)
def test_noise_alone_is_no_difference(make):
    assert between(field(make), field(make), cases=50) == set()


@pytest.mark.parametrize(
    ("noise", "changed", "kind"),
    [
        ("uuid", lambda: None, "type"),
        ("uuid", lambda: "", "value"),
        ("uuid", lambda: "undefined", "value"),
        ("uuid", lambda: str(uuid.UUID(int=0)), "value"),
        ("uuid", lambda: secrets.token_hex(18), "format"),
        ("hex", lambda: f"ar_{secrets.token_hex(4)}", "format"),
        ("prefixed", lambda: f"order_{new_id()}-v2", "value"),
        ("in a sentence", lambda: NOISY["in a sentence"]().replace("made", "lost"), "value"),
        ("time", lambda: None, "type"),
        ("time", lambda: "soon", "value"),
        ("time", time.time, "type"),
        ("time", lambda: now(hours=8), "value"),
        ("time", lambda: now().replace("+00:00", ""), "format"),
        ("expiry", lambda: now(days=31), "value"),
        ("unix time", lambda: time.time() * 1000, "value"),
        ("duration", lambda: str(random.randrange(1000)), "type"),
        ("duration", lambda: -1, "value"),
        ("duration in text", lambda: f"took {random.randrange(1000)} ms for 4 items", "value"),
        ("shuffled", lambda: random.sample(range(19), 19), "removed"),
    ],
)
def test_noise_hides_as_little_as_it_can(noise, changed, kind):
    assert between(field(NOISY[noise]), field(changed), cases=10) == {("response.body.x", kind)}


def test_a_constant_where_ids_also_stand_is_compared():
    def side(constant):
        return answers({"owner": new_id()}, {"owner": constant})

    seeded = new_id()

    assert differences(side(seeded), side(seeded), side(new_id())) == {("response.body.owner", "value")}


def test_a_racing_word_is_not_taken_for_an_id():
    assert differences(answers("pending"), answers("done"), answers("failed")) == {("response.body", "value")}


def test_a_time_that_the_client_sent_must_be_exact():
    old = answers("2020-01-01T10:00:00Z")

    assert differences(old, old, answers("2020-01-01T10:00:01Z")) == {("response.body", "value")}


def test_two_runs_may_agree_on_a_whole_second_by_chance():
    second = datetime.now(UTC).replace(microsecond=0) + timedelta(hours=1)
    old = answers(second.isoformat())

    assert differences(old, old, answers((second + timedelta(seconds=1)).isoformat())) == set()


def test_noise_in_one_route_excuses_nothing_in_another():
    noise = Noise()
    Comparer(noise, {}, learning=True).compare(*answers({"n": 1}, {"n": 2}), "GET /random")

    assert Comparer(noise, {}).compare(*answers({"n": 1}, {"n": 2}), "GET /total")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("1", "true"),
        ("0", "false"),
        ("1", "1.0"),
        ("1", '"1"'),
        ("[]", "{}"),
        ('{"a":null}', "{}"),
        ("18446744073709551617", "18446744073709551616"),
        ("0.1", "0.10000000000000000000001"),
        ('"007"', '"7"'),
        ('"\\ud83d"', '"\\ud83e"'),
    ],
)
def test_what_python_or_a_double_would_merge_stays_apart(old, new):
    old, new = (answers(parse_json(f'{{"list": [{{"x": {text}}}]}}')) for text in (old, new))

    assert differences(old, old, new)


def order(items=("tea", "cup"), first_line=1, id=1, owner=None):
    lines = [{"id": first_line + n, "order_id": owner or id, "item": item} for n, item in enumerate(items)]
    return writes({"id": id, "orderId": id}, orders=[{"id": id}], lines=lines)


@pytest.mark.parametrize(
    ("new", "found"),
    [
        ([order(["cup", "tea"]), order(["cup", "tea"], 3, 2)], None),
        ([order(id=5), order(first_line=9, id=7)], None),
        ([order(["tea", "cup", "tea"]), order(first_line=4, id=2)], ("db.lines:insert", "added")),
        ([order(["cup"]), order(first_line=2, id=2)], ("db.lines:insert", "removed")),
        ([order(), order(first_line=3, id=2, owner=1)], ("db.lines.order_id", "reference")),
        ([order(id=2), order(first_line=3, id=3, owner=2)], ("db.lines.order_id", "reference")),
        ([order(["mug", "tea"]), order(first_line=3, id=2)], ("db.lines.item", "value")),
    ],
    ids=["reordered", "renumbered", "doubled", "dropped", "wrong parent", "stale number", "changed"],
)
def test_rows_are_a_multiset_and_serial_numbers_are_renamed(new, found):
    old = [order(), order(first_line=3, id=2)]

    assert differences(old, old, new) == ({found} if found else set())


def test_an_id_that_the_client_chose_is_not_renamed():
    old, new = [writes(orders=[{"id": 7}])], [writes(orders=[{"id": 1}])]

    assert differences(old, old, new, sent={"id": 7}) == {("db.orders.id", "reference")}


def test_rows_that_only_their_ids_tell_apart():
    def side(step=1):
        ids = [new_id(), new_id()]
        things = [{"key": id, "name": name} for id, name in zip(ids, "ab", strict=True)]
        return writes(links=[{"thing": id} for id in ids[::step]], things=things)

    assert between(side, lambda: side(-1)) == set()


def test_shuffled_rows_do_not_turn_their_numbers_into_noise():
    def side(*amounts):
        return [writes(pay=[{"key": new_id(), "amount": amount} for amount in amounts])]

    assert differences(side(1, 2), side(2, 1), side(1, 3)) == {("db.pay.amount", "value")}


def test_an_update_that_forgets_its_time():
    def side(*changed):
        row = Row({"state": "paid", "updated_at": now()}, frozenset(changed))
        return Observation(200, writes={("pay", "update"): [row]})

    found = between(lambda: side("state", "updated_at"), lambda: side("state"))

    assert found == {("db.pay.updated_at", "value")}


@pytest.mark.parametrize(
    ("types", "kind"), [("acb", "order"), ("abbc", "added"), ("babc", "added"), ("ac", "removed")]
)
def test_events_are_a_sequence(types, kind):
    def side(types):
        return lambda: Observation(200, callbacks=[{"id": new_id(), "type": t, "at": now()} for t in types])

    assert between(side("abc"), side(types)) == {("callbacks", kind)}


def test_ids_are_remembered_after_they_leave_memory(monkeypatch):
    monkeypatch.setattr(store, "IN_MEMORY", 4)

    def side(again):
        ids = [new_id() for _ in range(20)]
        return answers(*ids, ids[again])

    assert differences(side(0), side(0), side(0)) == set()
    assert differences(side(0), side(0), side(1)) == {("response.body", "reference")}


def test_deep_lists_cost_no_more_than_their_size():
    old, new = (answers(parse_body(b"[0," * 127 + leaf + b"]" * 127)) for leaf in (b"1", b"2"))

    assert len(differences(old, old, new)) == 1


@pytest.mark.parametrize(
    ("outcome", "found"), [("accepted", set()), ("rejected", {("response.body.x", "value")})]
)
def test_a_random_word_hides_no_other_word_of_its_text(outcome, found):
    def side(outcome, *hosts):
        return answers(*({"x": f"host {host} payment {outcome}"} for host in hosts))

    old, control = side("accepted", "w1", "w1", "w3"), side("accepted", "w2", "w3", "w3")

    assert differences(old, control, side(outcome, "w3", "w2", "w1")) == found
