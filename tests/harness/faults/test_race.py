import pytest

pytestmark = pytest.mark.slow


def trace(run):
    [search] = [search for search in run.report["races"] if search["trace"]]
    return [("AB"[step["side"]], " ".join(step["sql"].split()[:3]), step["note"]) for step in search["trace"]]


def test_a_lock_that_is_held_in_the_database_passes_every_schedule(shop):
    run = shop.run("race", "orders")

    assert run.status == 0, run.output
    # In turn, and before each of 5 steps.
    assert {search["name"]: search["schedules"] for search in run.report["races"]} == {
        "place against place": 6,
        "place against its twin": 6,
    }


def test_check_then_insert_is_found_and_replays_with_the_same_trace(shop):
    run = shop.run("race", "orders", "check-then-insert")

    assert (run.status, list(run.findings)) == (1, ["ONCE", "RACE-OUTCOME"]), run.output
    insert = [("insert into orders", "1 row"), ("insert into lines", "1 row"), ("COMMIT", "")]
    assert trace(run) == [
        ("A", "select ? from", "0 rows"),
        ("B", "select ? from", "0 rows"),
        *(("B", *step) for step in insert),
        *(("A", *step) for step in insert),
    ]
    again = shop.replay(run.findings["ONCE"], "check-then-insert")
    assert (again.status, trace(again)) == (1, trace(run))
    assert again.findings["ONCE"]["id"] == run.findings["ONCE"]["id"]


def test_a_race_inside_one_statement_is_found_at_its_implicit_commit(shop):
    run = shop.run("race", "orders", "one-statement")

    assert [(side, sql) for side, sql, _ in trace(run)] == [
        ("A", "with new as"),
        ("B", "with new as"),
        ("B", "(implicit commit)"),
        ("A", "(implicit commit)"),
    ], run.output


def test_a_wait_inside_the_process_is_inconclusive(shop):
    run = shop.run("race", "orders", "mutex")

    assert (run.status, "waits inside the process" in run.output) == (3, True), run.output


def test_a_side_that_spins_on_a_lock_lets_the_other_go_on(shop):
    run = shop.run("race", "orders", "spins")

    assert run.status == 0, run.output


@pytest.mark.parametrize(
    ("flaw", "clauses"),
    [("claim-without-lock", {"SHIP-ONCE", "RACE-BLOCK", "RACE-OUTCOME"}), ("claim-blocks", {"RACE-BLOCK"})],
)
def test_duplicates_and_blocking_between_workers_are_two_faults(shop, flaw, clauses):
    run = shop.run("race", "shipping", flaw)

    assert set(run.findings) == clauses, run.output
    assert ("B", "update orders set", "waits for the other's lock") in trace(run)
    again = shop.replay(run.findings["RACE-BLOCK"], flaw)
    assert trace(again) == trace(run)
    assert again.findings["RACE-BLOCK"]["id"] == run.findings["RACE-BLOCK"]["id"]


def test_a_named_pair_is_raced_from_the_state_that_its_given_requests_make(shop):
    run = shop.run("race", "cancelling", "check-then-update")

    assert list(run.findings) == ["CANCELLED", "RACE-OUTCOME"], run.output
    assert [search["sides"] for search in run.report["races"]] == [["ship", "cancel"]]


@pytest.mark.parametrize(
    ("new", "telling"),
    [
        ('workers = "plaec"', "Did you mean 'place'?"),
        ('workers = "place"\noperations = ["place", "place"]', "set either operations"),
        ('workers = "place"\npreemptions = 0', "preemptions"),
    ],
)
def test_a_wrong_race_is_refused_before_anything_starts(shop, new, telling):
    shop.edit("shipping", 'workers = "place"', new)

    run = shop.run("race", "shipping")

    assert (run.status, telling in run.output) == (2, True), run.output
