"""Ids and numbers that a service makes up are no difference, in whatever style it makes them."""

from random import Random

import pytest

from feynman_harness.checks.learning import agree, write_alike
from tests.harness.oracles.scripted import clean, insert, once, raced, transaction, update, verdicts

STYLES = {
    "prefixed": lambda random: f"inv_{random.randbytes(8).hex()}",
    "snowflake": lambda random: 2_140_000_000_000_000_000 + random.getrandbits(40),
}


@pytest.mark.parametrize("style", STYLES)
def test_children_follow_their_parents_in_any_order(style):
    random = Random(0)

    def rows(*owners):
        ids = [STYLES[style](random) for _ in range(2)]
        invoices = [insert("invoices", id=id, number=number) for number, id in enumerate(ids)]
        return [*invoices, *(insert("lines", invoice_id=ids[owner], label="tea") for owner in owners)]

    runs = [clean((0, 1), [201, 201], *rows(0, 1)) for _ in range(2)]

    assert verdicts(raced([201, 201], *rows(1, 0)), *runs, is_symmetric=True) == []
    assert verdicts(raced([201, 201], *rows(0, 0)), *runs, is_symmetric=True) == [
        ("RACE-OUTCOME", "not serial")
    ]


def test_a_run_with_gaps_is_learnt_from_though_its_nextval_is_no_write():
    first = once(insert("invoices", number=1), steps=transaction("select nextval(?)", "insert into invoices"))
    with_gaps = once(insert("invoices", number=8), steps=transaction("insert into invoices"))

    assert (agree(first, with_gaps), write_alike(first, with_gaps)) == (False, True)
    assert not write_alike(first, once())


@pytest.mark.parametrize("style", ["serial", *STYLES])
@pytest.mark.parametrize("names", [("Ada", "Ada"), ("Ada", "Bob")])
def test_like_rows_are_told_apart_by_the_rows_that_link_them(style, names):
    random = Random(0)

    def rows(*links):
        users, teams = ([n if style == "serial" else STYLES[style](random) for n in (1, 2)] for _ in range(2))
        return [
            *(insert("users", id=id, name=name) for id, name in zip(users, names, strict=True)),
            *(insert("teams", id=id, name="Acme") for id in teams),
            *(insert("members", user_id=users[user], team_id=teams[team]) for user, team in links),
        ]

    def found(*links):
        serials = {"users.id": "users.id", "teams.id": "teams.id"}
        serials |= {"members.user_id": "users.id", "members.team_id": "teams.id"}
        runs = [clean((0, 1), [201, 201], *rows((0, 0), (1, 1))) for _ in range(2)]
        seen = raced([201, 201], *rows(*links))
        return verdicts(seen, *runs, is_symmetric=True, serials=serials if style == "serial" else {})

    assert found((0, 1), (1, 0)) == []
    assert found((0, 1), (1, 1)) == found((0, 0), (0, 1)) == [("RACE-OUTCOME", "not serial")]


def test_like_rows_may_be_updated_in_any_order():
    def found(*ids):
        def seats(*ids):
            return [update("seats", {"id": id, "sold": False}, sold=True) for id in ids]

        run = clean((0, 1), [200, 200], *seats(1, 2))
        return verdicts(
            raced([200, 200], *seats(*ids)), run, is_symmetric=True, serials={"seats.id": "seats.id"}
        )

    assert (found(2, 1), found(1, 3)) == ([], [("RACE-OUTCOME", "not serial")])
