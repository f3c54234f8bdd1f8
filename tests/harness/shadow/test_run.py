"""Whole runs against a small service with background work."""

import json

import pytest

from feynman_harness.channels.http.model import Reply, ScriptedModel
from feynman_harness.checks.shadow.coverage import Coverage
from feynman_harness.errors import ServiceDied, UsageError
from feynman_harness.masking import untagged
from feynman_harness.scenario.case import Case
from tests.support.command import feynman

pytestmark = pytest.mark.slow

PLANTED = {
    "doubled_row": "There is an extra row in db.lines",
    "dropped_row": "A row in db.lines is missing",
    "changed_type": "response.body.count has another type",
    "broken_reference": "db.lines.order_id refers to something else",
    "swapped_events": "The items of callbacks are in another order",
    "extra_model_call": "There is an extra model call",
}
REGION = """
[[shadow.expected]]
clause = "RFC-7"
where = ["db.orders.region", "response.body.region"]
old = "unknown"
new = "eu"
"""


def statuses(result):
    return {(check.clause, check.status) for check in result.checks}


def causes(result):
    return [finding.summary for finding in result.findings]


def write_traffic(shop, *records):
    (shop / "traffic.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))


def order(**more):
    return {"method": "POST", "path": "/orders", "json": {"items": ["tea"]}, **more}


def test_the_same_behaviour_passes_beside_timers_and_a_heartbeat(compare):
    result = compare(CHANGE="reversed_rows", DELAY=0.02, HEARTBEAT=1)

    [run] = result.attachments
    assert statuses(result) == {("SAME", "passed")}
    assert (run.same, run.compared) == (4, {"rows": 8, "model calls": 2, "callbacks": 4})
    assert any("db.workers:update(beats, seen_at)" in spot for spot in result.blind_spots)


def test_a_service_that_uses_another_database_is_no_pass(compare, shop, postgres):
    target = shop / "feynman.toml"
    with postgres.database() as elsewhere:
        elsewhere.execute((shop / "schema.sql").read_text())
        target.write_text(target.read_text().replace("{database_url}", elsewhere.url))
        write_traffic(shop, {"method": "GET", "path": "/health"})

        [check] = compare(CHANGE="").checks

    assert (check.status, "never connected" in check.detail) == ("inconclusive", True)


def test_a_heartbeat_must_go_on_and_hides_no_update_of_another_row(compare, shop):
    write_traffic(shop, order())

    assert causes(compare(CHANGE="no_heartbeat", HEARTBEAT=1)) == [
        "A heartbeat in db.workers is missing, in the starting state."
    ]
    assert causes(compare(CHANGE="other_worker", HEARTBEAT=1)) == [
        "There is an extra change to a row of db.workers, in 1 of 1 cases."
    ]


def test_a_heartbeat_hides_no_other_row_of_its_table(compare, shop):
    write_traffic(shop, order(path="/orders?jwt=production&page=2"))

    result = compare(CHANGE="late_row", HEARTBEAT=1)

    assert causes(result) == ["There is an extra row in db.audit, in 1 of 1 cases."]
    request = untagged(result.attachments[0].causes[0].example.request)
    assert request.startswith("POST /orders?jwt=[masked]&page=2")


@pytest.mark.parametrize(
    ("answers", "doubt"),
    [
        ([404, 400], "No request succeeded"),
        ([200, 500, "no answer"], "broke down on 2 of 3"),
        ([200, 400, 404], "2 of 3 requests were refused"),
        ([200, 200, 404], ""),
    ],
)
def test_agreeing_on_failure_is_no_pass(answers, doubt):
    coverage = Coverage()
    for status in answers:
        coverage.add(Case("", "GET", "/"), status)

    assert doubt in coverage.doubt() if doubt else coverage.doubt() is None


@pytest.mark.parametrize("change", PLANTED)
def test_a_planted_change_is_one_cause(compare, change):
    result = compare(CHANGE=change)

    assert causes(result) == [f"{PLANTED[change]}, in 2 of 4 cases."]
    assert result.attachments[0].causes[0].example.source == "line 3"
    if harm := {"doubled_row": "doubled", "dropped_row": "lost", "extra_model_call": "doubled"}.get(change):
        assert result.findings[0].harm == harm


def test_effects_beyond_bodies_and_final_rows(compare):
    result = compare(CHANGE="split,json_null,call_header,lost_at_start")

    assert {finding.cause: finding.harm for finding in result.findings} == {
        "db.lines:transaction split": "partial",
        "db.orders.gift type": "value",
        "model[].headers.x-shop value": "value",
        "db.prices:start removed at the start": "lost",
    }
    assert "A row in db.prices is missing, in the starting state." in causes(result)


def test_a_change_of_order_is_shown_without_the_noise(compare):
    [cause] = compare(CHANGE="swapped_events").attachments[0].causes

    assert [event["body"] for event in json.loads(cause.example.new)] == [
        {"type": "shipped"},
        {"type": "packed"},
    ]


def test_a_recorded_id_is_carried_and_a_late_write_is_seen(compare):
    assert sorted(causes(compare(CHANGE="wrong_read,late_row", DELAY=0.02))) == [
        "There is an extra row in db.audit, in 2 of 4 cases.",
        "response.body.shipped_at has another type, in 1 of 4 cases.",
    ]


def test_an_expected_difference_passes_and_must_occur(compare):
    seen, absent = compare(REGION, CHANGE="region"), compare(REGION, CHANGE="")

    assert statuses(seen) == {("SAME", "passed"), ("EXPECTED", "passed")}
    assert seen.attachments[0].expectations[0].cases == 3
    assert statuses(absent) == {("SAME", "passed"), ("EXPECTED", "failed")}


def test_an_expected_difference_excuses_no_other(compare):
    result = compare(REGION.replace('"eu"', '"us"'), CHANGE="region")

    assert statuses(result) == {("SAME", "failed"), ("EXPECTED", "failed")}


def test_agreeing_on_401_is_no_pass(compare, shop):
    write_traffic(shop, order(), order(headers={"Cookie": "sid=production"}), {"path": "/health"})

    [check] = compare(LOCKED=1).checks

    assert check.status == "inconclusive"
    assert "turned away 2 of 3 requests" in check.detail


def test_no_traffic_is_no_pass(compare, shop):
    write_traffic(shop)

    assert statuses(compare()) == {("SAME", "inconclusive")}


def test_a_bad_record_is_counted_and_no_pass(compare, shop):
    write_traffic(shop, {"path": "/health"}, {"method": "POST"})

    result = compare()

    assert ("SAME", "inconclusive") in statuses(result)
    assert [(skip.count, skip.reason) for skip in result.attachments[0].skipped] == [
        (1, "line 2: it has no 'path'")
    ]


def test_this_runs_cookie_is_sent_and_never_shown(compare, shop, tmp_path):
    recorded = {"Cookie": "sid=production", "Authorization": "Bearer production"}
    write_traffic(shop, {"method": "POST", "path": "/login", "json": {}}, order(headers=recorded))

    result = compare(LOCKED=1, CHANGE="short_session", HEADER_LOG=tmp_path / "headers")

    received = (tmp_path / "headers").read_text()
    assert received.count("sid=") == 3
    assert "production" not in received
    assert untagged(result.attachments[0].causes[0].example.old) == '"[masked]"'


def test_a_new_variant_that_dies(compare):
    with pytest.raises(ServiceDied, match=r"At line 1 \(POST /orders\) the new variant died"):
        compare(CHANGE="crash")


def test_until_waits_for_work_that_is_slower_than_the_quiet(compare, shop):
    write_traffic(shop, order())
    until = 'until = "select where not exists (select from orders where shipped_at is null)"'

    [run] = compare(until, DELAY=0.7).attachments

    assert (run.same, run.compared["callbacks"]) == (1, 2)


def test_replies_are_recorded_once_and_replayed_with_no_provider(compare, shop):
    write_traffic(shop, order(), order())
    file = shop / "replies.jsonl"
    with ScriptedModel() as provider:
        provider.script("", Reply("first label"), Reply("second, for the-provider-key"))
        compare(
            arguments={"replies": file, "record_from": provider.url}, FEYNMAN_PROVIDER_KEY="the-provider-key"
        )
        keys = [call.headers["Authorization"] for call in provider.calls()]
    write_traffic(shop, order(), order(), order(user="another"))

    result = compare('replies = "replies.jsonl"')

    assert keys == ["Bearer the-provider-key"] * 2
    assert "first label" in file.read_text()
    assert "the-provider-key" not in file.read_text()
    assert result.attachments[0].same == 3
    assert "replies.jsonl has no reply for 1 model calls" in result.checks[0].detail


def test_a_refused_recording_keeps_the_earlier_one(compare, shop):
    file = shop / "replies.jsonl"
    file.write_text("earlier")
    with ScriptedModel() as provider:
        provider.script("", Reply(status=401))
        with pytest.raises(UsageError, match="the provider answered 401"):
            compare(arguments={"replies": file, "record_from": provider.url})

    assert [path.read_text() for path in shop.glob("replies*")] == ["earlier"]


@pytest.fixture
def command(shop, postgres):
    return lambda *arguments, **env: feynman(
        *arguments, cwd=shop, env={"FEYNMAN_POSTGRES": postgres.url, **env}
    )


OPTIONS = ("--old", "old", "--new", "new", "--traffic", "traffic.jsonl")


def test_the_command_needs_no_configuration(command):
    changes = [change for change in PLANTED if change not in ("dropped_row", "broken_reference")]

    run = command("shadow", *OPTIONS, CHANGE=",".join([*changes, "late_row"]), DELAY="0.2")

    assert run.status == 1, run.output
    assert {finding["summary"] for finding in run.report["findings"]} == {
        f"{words}, in 2 of 4 cases."
        for words in (*map(PLANTED.get, changes), "There is an extra row in db.audit")
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "needs --old"),
        (OPTIONS[:4], "needs --traffic"),
        (("--old", "olde", *OPTIONS[2:]), "Did you mean 'old'?"),
        ((*OPTIONS, "--record-from", "https://key@provider.invalid"), "with no credential in it"),
    ],
)
def test_wrong_usage(command, options, message):
    run = command("shadow", *options)

    assert (run.status, message in run.output) == (2, True), run.output


def test_a_worker_that_polls_less_often_than_the_default_quiet(command):
    run = command("shadow", *OPTIONS, POLL="4")

    assert run.status == 0, run.output
    assert run.report["shadows"][0]["compared"]["callbacks"] == 4


def test_a_finding_replays_until_it_is_fixed(command):
    [finding] = command("shadow", *OPTIONS, CHANGE="doubled_row").report["findings"]

    again, fixed = (command("replay", finding["id"], CHANGE=change) for change in ("doubled_row", ""))

    assert (again.status, finding["id"] in again.output, fixed.status) == (1, True, 0)


@pytest.mark.parametrize(("new", "same"), [("legacy", True), ("unified", False)])
def test_the_reference_engine_through_the_command(command, new, same):
    run = command("shadow", "--target", "reference", "--old", "legacy", "--new", new)

    [shadow] = run.report["shadows"]
    assert run.status == 0, run.output
    assert (shadow["same"] == shadow["cases"]) == same
    assert all(expected["cases"] for expected in shadow["expectations"])
