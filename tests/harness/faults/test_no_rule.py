"""What the harness chooses to race, and what rules can do beyond that."""

import json

import pytest

from tests.support.command import feynman

pytestmark = pytest.mark.slow
PLACE = '{ method = "POST", path = "/orders", json = { quantity = 2, key = "k1" } }'
EDITS = "\n".join(
    f'[[operations]]\nname = "{name}"\ngiven = [{PLACE}]\n'
    f'request = {{ method = "POST", path = "/edit", json = {body} }}'
    for name, body in {"cancel": '{ state = "cancelled" }', "note": '{ note = "fragile" }'}.items()
)


def failed_races(run):
    return [search["sides"] for search in run.report["races"] if search["status"] == "failed"]


def test_a_request_is_raced_with_its_twin_under_another_key(depot):
    run = depot.run("race", "depot", "lost-update")

    assert failed_races(run) == [["A", "B, with another key"]], run.output
    finding = run.findings["RACE-OUTCOME"]
    assert (finding["missing"], finding["extra"]) == (["stock.left_over: 6"], ["stock.left_over: 8"])
    assert [answer[0]["status"] for answer in finding["history"]["answers"]] == [201, 201]
    assert depot.replay(finding, "lost-update").findings["RACE-OUTCOME"]["id"] == finding["id"]


def test_operations_that_touch_one_row_are_raced_and_one_can_be_chosen_by_name(depot):
    depot.append("depot", EDITS)

    run = depot.run("race", "depot", "", "--operation", "note")

    assert failed_races(run) == [["cancel", "note"]], run.output
    assert all("note" in search["name"] for search in run.report["races"])
    wrong = depot.run("race", "depot", "", "--operation", "ntoe")
    assert (wrong.status, "Did you mean 'note'?" in wrong.output) == (2, True)


def test_two_workers_are_raced(depot):
    depot.append("depot", 'until = "select from shipments"')

    run = depot.run("race", "depot", "polls no-lock")

    assert failed_races(run) == [["worker A", "worker B"]], run.output
    assert run.findings["RACE-OUTCOME"]["harm"] == "doubled"


def test_requests_that_merge_while_their_job_waits_are_no_race(depot):
    depot.append("depot", 'until = "select from shipments"')

    run = depot.run("race", "depot", "polls reships")

    assert run.status == 0, run.output


def test_traffic_alone_gives_the_operations(depot):
    file = depot.folder / "depot.toml"
    file.write_text(file.read_text().partition("[[operations]]")[0])
    bodies = [{"key": "k1", "quantity": 1}, {"key": "k2", "quantity": 1}]
    lines = [{"path": "/"}, *({"method": "POST", "path": "/orders", "json": body} for body in bodies)]
    (depot.folder / "t.jsonl").write_text("\n".join(map(json.dumps, lines)))

    run = depot.run("verify", "depot", "lost-update", "--traffic", "t.jsonl")

    assert [grid["operation"] for grid in run.report["sweeps"]] == ["POST /orders"], run.output
    assert any("GET /" in line for line in run.report["left_out"])
    assert depot.replay(run.findings["RACE-OUTCOME"], "lost-update").status == 1


def test_an_accepted_cause_passes_and_a_new_one_fails(depot):
    depot.run("race", "depot", "lost-update")

    assert feynman("accept", "--all", "--reason", "Known", cwd=depot.folder).status == 0

    assert depot.run("race", "depot", "lost-update").report["verdict"] == "CONDITIONAL_PASS"
    assert depot.run("verify", "depot", "lost-update calls").report["verdict"] == "FAIL"


def test_rules_can_be_limited_read_answers_and_calls_and_are_reported_when_they_see_nothing(depot):
    rules = {
        "TOLD": (
            "select from feynman_answers where status = 201 and not exists (select from feynman_calls)",
            "place",
        ),
        "CALLED": ("select body from feynman_calls where body ->> 'order' = 'k1'", "place"),
        "ELSEWHERE": ("select from orders where state = 'cancelled'", "note"),
        "VACUOUS": ("select from invoices", "place"),
    }
    depot.append("depot", EDITS)
    for id, (never, operation) in rules.items():
        rule = f'id = "{id}"\nsays = "-"\nnever = "{never}"\nwhen = "settled"\noperations = "{operation}"'
        depot.append("depot", f"[[rules]]\n{rule}")

    run = depot.run("sweep", "depot", "calls")

    assert [run.statuses[id] for id in rules] == ["passed", "failed", "passed", "passed"], run.output
    assert "VACUOUS reads invoices, which no clean run gave a row" in run.output
