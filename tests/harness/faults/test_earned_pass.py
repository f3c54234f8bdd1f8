"""Services with a fault that a run could easily miss, and sound ones that it could easily accuse."""

import pytest

pytestmark = pytest.mark.slow


def test_errors_that_each_leak_a_slot_are_found_though_no_single_one_does_harm(depot):
    run = depot.run("sweep", "depot", "leaks")

    assert (run.status, list(run.findings)) == (1, ["FAULT-STUCK"]), run.output
    finding = run.findings["FAULT-STUCK"]
    assert len(finding["focus"]["after"]) >= 9
    assert "answered 503" in finding["detail"]
    assert depot.replay(finding, "leaks").findings["FAULT-STUCK"]["id"] == finding["id"]


def test_an_until_that_is_true_from_the_start_is_inconclusive(depot):
    depot.append("depot", 'until = "select from stock"')

    run = depot.run("sweep", "depot")

    assert (run.status, "is true before the request is sent" in run.output) == (3, True), run.output


def test_writes_around_the_proxy_are_inconclusive(depot):
    run = depot.run("sweep", "depot", "around")

    assert (run.status, "Rows of keys were written by a connection" in run.output) == (3, True), run.output


def test_a_kill_that_leaves_the_server_running_is_inconclusive(depot):
    # `at` and `systemctl start` ask another program to run the server. Here that program is the test.
    depot.edit("depot", "exec {python} depot.py", "echo {port} {database_url} > wanted; exec sleep 600")
    depot.edit("depot", "patience_seconds = 8", "patience_seconds = 8\nbackground_seconds = 1")

    with depot.serving_whoever_asks():
        run = depot.run("sweep", "depot", "", "--workers", "1")

    assert (run.status, "SIGKILL did not end the process" in run.output) == (3, True), run.output


@pytest.mark.parametrize("late", ["polls-slowly", "timer", "computes"])
def test_work_that_comes_late_is_swept(depot, late):
    depot.edit("depot", "patience_seconds = 8", "patience_seconds = 8\nbackground_seconds = 4")

    run = depot.run("sweep", "depot", f"{late} split")

    missing = [row for finding in run.report["findings"] for row in finding["missing"]]
    assert (run.status, 'row in shipments: {"order_id": 1}' in missing) == (1, True), run.output
    assert any("insert into shipments" in step["sql"] for step in run.report["sweeps"][0]["steps"])


def test_409_with_retry_after_is_no_final_answer(depot):
    run = depot.run("verify", "depot", "in-progress")

    assert run.status == 0, run.output
