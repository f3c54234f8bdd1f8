import json

import pytest

from feynman_harness.trial.naming import Point

pytestmark = pytest.mark.slow


def cells(run, status):
    [grid] = run.report["sweeps"]
    return [
        (" ".join(step["sql"].split(" (")[0].split()), cell["fault"])
        for step in grid["steps"]
        for cell in step["cells"]
        if cell["status"] == status
    ]


def test_a_correct_service_passes_every_fault_at_every_step(shop):
    run = shop.run("sweep", "orders")

    assert run.status == 0, run.output
    at_a_write = ["error", "cut-before", "cut-after", "kill"]
    at_a_commit = ["error", "cut-before", "cut-after", "lost-ack", "kill"]
    assert cells(run, "passed") == [
        *(("insert into orders", fault) for fault in at_a_write),
        *(
            ("insert into lines", fault) for fault in at_a_write[:-1]
        ),  # a kill here leaves what the last one did
        *(("COMMIT of insert into orders", fault) for fault in at_a_commit),
    ]
    assert run.report["sweeps"][0]["equivalent"] == 1


def test_a_missing_transaction_is_found_at_the_faults_between_its_writes_and_replays(shop):
    run = shop.run("sweep", "orders", "no-transaction")

    assert (run.status, list(run.findings)) == (1, ["LINES", "FAULT-OUTCOME"]), run.output
    assert cells(run, "failed") == [
        *(("implicit commit of insert into orders", fault) for fault in ("cut-after", "lost-ack", "kill")),
        *(("insert into lines", fault) for fault in ("error", "cut-before", "kill")),
    ]
    finding = run.findings["LINES"]
    assert "right after the fault" in finding["detail"]
    again = shop.replay(finding, "no-transaction")
    assert (again.status, again.findings["LINES"]["id"]) == (1, finding["id"])
    assert len(cells(again, "failed") + cells(again, "passed")) == 1


def test_a_replay_still_fails_when_the_broken_state_is_over_before_its_fault(shop):
    run = shop.run("sweep", "orders", "no-transaction")
    report = run.report
    [finding, _], last_write = report["findings"], report["sweeps"][0]["steps"][-2]["sql"]
    finding["focus"] |= {"step": Point(last_write, is_commit=True, nth=1).id, "fault": "lost-ack"}
    (run.out / "report.json").write_text(json.dumps(report))

    again = shop.replay(finding, "no-transaction")

    assert (again.status, list(again.findings)) == (1, ["LINES"]), again.output
    assert "at a commit" in again.findings["LINES"]["detail"]


def test_a_lost_acknowledgement_doubles_an_order_with_no_key(shop):
    run = shop.run("sweep", "orders", "no-dedup")

    assert list(run.findings) == ["ONCE"], run.output
    assert [fault for _, fault in cells(run, "failed")] == ["lost-ack", "kill"]


def test_a_replay_passes_once_fixed_and_is_inconclusive_when_its_step_is_gone(shop):
    finding = shop.run("sweep", "orders", "no-dedup").findings["ONCE"]

    assert shop.replay(finding).status == 0
    gone = shop.replay(finding, "one-statement")
    assert (gone.status, "no longer has this step" in gone.output) == (3, True)


@pytest.mark.parametrize(
    ("target", "flaw", "clauses", "telling"),
    [
        (
            "orders",
            "swallows",
            {"FAULT-COMMIT", "FAULT-OUTCOME", "ONCE"},
            "the server rolled everything back",
        ),
        ("orders", "exits", {"FAULT-EXIT"}, "exited with status 7"),
        ("orders", "no-reconnect", {"FAULT-STUCK"}, "the request was answered 500"),
        ("shipping", "dead-loop", {"FAULT-LOOP"}, "update heartbeat"),
        ("shipping", "strands", {"FAULT-STUCK", "SHIP-ONCE"}, "never finished"),
    ],
)
def test_built_in_clauses_need_no_rule(shop, target, flaw, clauses, telling):
    shop.be_impatient(target)

    run = shop.run("sweep", target, flaw)

    assert (run.status, set(run.findings)) == (1, clauses), run.output
    assert telling in run.output
    clause = min(clauses)
    assert shop.replay(run.findings[clause], flaw).statuses[clause] == "failed"


def test_a_breach_that_never_repeats_is_no_pass(shop):
    run = shop.run("sweep", "orders", "exits-once")

    assert (run.status, run.statuses["FAULT-EXIT"]) == (3, "inconclusive"), run.output
    assert "exited with status 7" in run.output


@pytest.mark.parametrize(("target", "flaw"), [("orders", "cache"), ("shipping", ""), ("cancelling", "")])
def test_no_false_alarm_from_a_cache_a_worker_or_given_requests(shop, target, flaw):
    run = shop.run("verify", target, flaw)

    assert run.status == 0, run.output


def test_background_work_is_swept_with_no_until_and_a_heartbeat_is_named(shop):
    shop.edit("shipping", 'until = "select from shipments"', "")

    run = shop.run("sweep", "shipping")

    assert run.status == 0, run.output
    assert ("insert into shipments values", "error") in cells(run, "passed")
    assert any("update heartbeat" in spot for spot in run.report["blind_spots"])


@pytest.mark.parametrize(
    ("old", "new", "status", "telling"),
    [
        ('path = "/orders"', 'path = "/order"', 3, "the request was answered 404"),
        ('method = "POST"', 'method = "GET"', 3, "no write passed through the proxy"),
        ("from orders o where", "from order o where", 2, "rule LINES cannot run"),
        ('"select id from orders o', '"select where false; select id from orders o', 2, "several statements"),
        (
            'name = "place"',
            'name = "place"\nuntil = "select from nowhere"',
            2,
            "`until` query of operation place",
        ),
        ('name = "place"', 'name = "place"\nuntil = "select where false"', 3, "Check `until`"),
    ],
)
def test_an_operation_or_rule_that_cannot_work_is_never_a_pass(shop, old, new, status, telling):
    shop.be_impatient("orders")
    shop.edit("orders", old, new)

    run = shop.run("sweep", "orders")

    assert (run.status, telling in run.output) == (status, True), run.output
