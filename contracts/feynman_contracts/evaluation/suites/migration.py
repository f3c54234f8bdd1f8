"""M-AI-05 §9, §10 and §15: the switch between the engines, and the way back."""

import signal

import pytest

from feynman_harness.api import Gate, Lab, Reply, Row, Stack, StartError, clause, matrix

from ..client import PACK, Job, Learner, json_of
from ..probes import freeze
from ..switch import ENGINES, LISTED_USERS, front_commands, mode_settings, require_roles


def _engine(job: Job) -> str | None:
    return ENGINES.get(job.row["job_type"])


def _starts(stack: Stack, preamble: str = "") -> bool:
    """Start the service's front. False if it refuses, which is to exit with an error."""
    processes = [stack.spawn(preamble + command) for command in front_commands(stack)]
    try:
        stack.wait_until_ready()
    except StartError:
        assert any(process.exit_status for process in processes), "The service neither starts nor exits"
        return False
    return True


@clause("EV-ROUTE-1")
def test_an_unset_mode_never_routes_to_unified(lab: Lab) -> None:
    with lab.launch(env=mode_settings(lab, ""), roles=[]) as stack:
        if _starts(stack, f"unset {lab.option(PACK, 'mode_variable')}; "):
            engines = {user: _engine(Learner(lab, stack, user).submit()) for user in (LISTED_USERS[0], "eve")}
            assert set(engines.values()) == {"legacy"}, f"With no mode set, the engines are {engines}"


@clause("EV-ROUTE-1")
@matrix(__file__, "states/routing")
def test_the_mode_picks_one_engine_for_each_user(lab: Lab, row: Row) -> None:
    if row["mode"] == "allowlist":
        lab.required_option(PACK, "allowlist_variable")
    with lab.launch(env=mode_settings(lab, row["mode"]), roles=[]) as stack:
        for command in front_commands(stack):
            stack.spawn(command)
        stack.wait_until_ready()
        jobs = {user: Learner(lab, stack, user).submit() for user in row["engines"]}
        engines = {user: _engine(job) for user, job in jobs.items()}
        assert engines == row["engines"], f"With {LISTED_USERS} on the allow-list, the engines are {engines}"
        assert [len(job.learner.rows("job")) for job in jobs.values()] == [1] * len(jobs)


@clause("EV-ROUTE-1")
def test_legacy_mode_overrides_the_allow_list(legacy_learner: Learner) -> None:
    assert _engine(legacy_learner.other(LISTED_USERS[0]).submit()) == "legacy", (
        "A listed user bypasses legacy mode"
    )


@clause("EV-ROUTE-1")
def test_an_unknown_mode_refuses_to_start(lab: Lab) -> None:
    with lab.launch(env=mode_settings(lab, "unifed"), roles=[]) as stack:
        assert not _starts(stack), "The service started in the mode 'unifed'"


@clause("EV-ROUTE-2")
def test_a_request_runs_once_in_one_engine(learner: Learner) -> None:
    job = learner.evaluate()
    learner.settle()
    assert (_engine(job), len(job.calls())) == ("unified", 1)
    assert learner.counts("job", "result") == {"job": 1, "result": 1}


@clause("EV-ROUTE-2")
@pytest.mark.parametrize("reply", [Reply("{}"), Reply(status=400)], ids=["invalid output", "refusal"])
def test_a_failed_unified_job_is_not_handed_to_legacy(learner: Learner, reply: Reply) -> None:
    job = learner.submit(reply).ends("failed")
    learner.post(job.draft)  # nor is its repeat
    learner.settle()
    assert _engine(job) == "unified"
    assert learner.counts("job", "result") == {"job": 1, "result": 0}


@clause("EV-TYPE-1")
def test_jobs_of_both_spellings_are_found_and_left_as_they_are(
    waiting_learner: Learner, legacy_port: int
) -> None:
    apis = [waiting_learner, waiting_learner.through(legacy_port)]
    jobs = [api.submit() for api in apis]
    for job in jobs:
        assert [Job(api, job.id, job.draft).public_status() for api in apis] == ["pending", "pending"]
    assert [job.row["job_type"] for job in jobs] == ["feynman_evaluation", "feynman-evaluation"]


@clause("EV-TYPE-2")
def test_a_list_by_either_spelling_has_both(waiting_learner: Learner, legacy_port: int) -> None:
    ids = sorted(api.submit().id for api in (waiting_learner, waiting_learner.through(legacy_port)))
    for job_type, expected in {**dict.fromkeys(ENGINES, ids), "active_recall": []}.items():
        page = json_of(waiting_learner.request("GET", "/api/ai-analysis", params={"jobType": job_type}), 200)
        assert sorted(item["jobId"] for item in page["items"]) == expected


@clause("EV-ROLLBACK-1")
def test_the_rollback_drill(lab: Lab) -> None:
    """Only the API restarts, with one unified job finished, one running and one that no worker has seen."""
    require_roles(lab, "api", "worker")
    legacy = mode_settings(lab, "legacy")
    with lab.launch(roles=["api", "worker"]) as stack:
        api, worker = stack.processes
        learner = Learner(lab, stack)
        answer = learner.answer(weaknesses=["甲"])
        finished = learner.evaluate(answer)
        products = finished.one("result"), finished.rows("artifact")
        learner.drain_outbox()
        with Gate() as gate:
            running = learner.submit(learner.answer(gate, weaknesses=["甲"])).called()
            learner.drain_outbox()
            freeze(stack, worker)
            queued = learner.submit(answer)
            api.stop()
            stack.restart(api, env=legacy)
            unified = [finished, running, queued]
            assert [job.public_status() == "completed" for job in unified] == [True, False, False]
            assert [json_of(learner.post(job.draft), 200).get("jobId") for job in unified] == [
                j.id for j in unified
            ]
            worker.send_signal(signal.SIGCONT)
        for job in unified:
            job.ends("succeeded")
        newcomer = learner.evaluate(answer)
        jobs = [*unified, newcomer]
        # Unified kept one item for the weakness. Legacy adds its own, which no new index may forbid (E9).
        assert len(learner.settled_rows("focus_item", 2)) == 2
        assert [_engine(job) for job in jobs] == ["unified"] * 3 + ["legacy"]
        assert [job.public_status() for job in jobs] == ["completed"] * 4
        assert [len(job.calls()) for job in (finished, queued, newcomer)] == [1] * 3
        assert len(running.calls()) == running.row["attempt_count"]  # the stall may have cost it its lease
        assert learner.counts("job", "result") == {"job": 4, "result": 4}
        assert (finished.one("result"), finished.rows("artifact")) == products
