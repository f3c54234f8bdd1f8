"""A provider that is down for all costs jobs time, and nothing else. One job's trouble still ends it."""

import time

import pytest

from feynman_engine.llm.gateway import PROBE
from feynman_harness.channels.http.model import Reply
from feynman_harness.channels.http.server import Gate
from tests.engine.service import GOOD, Learner, Outage, metric

pytestmark = pytest.mark.xdist_group("provider-outage")

UNAVAILABLE = Reply(status=503)
WAITING = ("queued", 0, "model_outage")


@pytest.fixture(scope="module")
def own_service(engines):
    with engines.launch(env={"LLM_MAX_BACKOFF_SECONDS": "0.5"}) as service:
        yield service


@pytest.fixture
def service(own_service):
    """With no call for cards left to run into the next outage."""
    unfinished = "select from outbox_event where status <> 'delivered'"
    own_service.wait(lambda: not own_service.db.exists(unfinished), "the earlier cards")
    own_service.model.take_calls()
    return own_service


def progress(learner, job_id):
    job = learner.job(job_id)
    return job["lifecycleStatus"], job["attemptCount"], job["errorCode"]


def wait_until_postponed(learner, *jobs):
    learner.stack.wait(lambda: all(progress(learner, job) == WAITING for job in jobs), "the jobs to wait")


def attempts_to_succeed(learner, *jobs):
    return [learner.wait_until(job, "succeeded")["attemptCount"] for job in jobs]


@pytest.mark.parametrize(
    "reply",
    [
        UNAVAILABLE,
        Reply(status=429),
        Reply(hang_up=True),
        Reply(blank_lines=2, body=""),
        Reply(finish_reason="insufficient_system_resource"),
    ],
    ids=["503", "429", "cut connection", "no JSON", "overloaded"],
)
def test_a_lone_job_waits_out_an_outage(service, learner, reply):
    with Outage(service, reply):
        job = learner.submit()
        wait_until_postponed(learner, job)
        assert metric(service, "feynman_model_up", tier="primary") == 0

    assert attempts_to_succeed(learner, job) == [1]
    assert metric(service, "feynman_model_up", tier="primary") == 1


def test_a_provider_that_stalls_for_all_is_down(engines):
    with engines.launch(env={"LLM_DEADLINE_SECONDS": "2"}) as service:
        learner = Learner(service)
        with Gate() as gate, Outage(service, Reply(status=503, gate=gate)):
            job = learner.submit()
            wait_until_postponed(learner, job)

        learner.wait_until(job, "succeeded")


@pytest.mark.parametrize("trouble", [UNAVAILABLE, Reply(status=429, headers={"Retry-After": "0.1"})])
def test_a_job_that_fails_while_others_succeed_ends_after_three_attempts(service, learner, trouble):
    troubled, other = learner.submit(trouble, text="troubled"), learner.submit()
    learner.wait_until(troubled, "failed")

    assert progress(learner, troubled) == ("failed", 3, "model_unavailable")
    assert len(service.model.calls("troubled")) == 12
    assert attempts_to_succeed(learner, other) == [1]


def test_an_outage_that_ends_just_before_the_probe_costs_no_attempt(learner):
    assert attempts_to_succeed(learner, learner.submit(*[UNAVAILABLE] * 3, GOOD)) == [1]


def test_no_call_is_made_before_retry_after_has_passed(service, learner):
    arrivals, probes = [], []

    def busy(call):
        arrivals.append(time.monotonic())
        if PROBE.system in call.text:
            probes.append(arrivals[-1])
        return Reply(status=429, headers={"Retry-After": "1"})

    with Outage(service, busy):
        first = learner.submit()
        wait_until_postponed(learner, first)
        second = learner.submit()
        service.wait(lambda: len(probes) >= 2, "two probes")

    assert arrivals[1] - arrivals[0] >= 1
    assert probes[1] - probes[0] >= 1
    assert attempts_to_succeed(learner, first, second) == [1, 1]


def test_a_refusal_ends_the_wait_because_waiting_would_not_mend_it(service, learner):
    with Outage(service, Reply(status=401)), Outage(service, UNAVAILABLE) as outage:
        job = learner.submit()
        wait_until_postponed(learner, job)
        outage.end()

        assert learner.wait_until(job, "failed")["errorCode"] == "model_refused"


def test_several_workers_leave_a_backlog_of_both_engines_alone_and_only_probe(engines):
    env = {"JOB_CONCURRENCY": "2", "FEYNMAN_ENGINE_MODE": "allowlist", "FEYNMAN_UNIFIED_USERS": "new"}
    with engines.launch(env=env | {"LEGACY_CONCURRENCY": "1"}, roles=["api", "worker", "worker"]) as service:
        new, old = Learner(service, "new"), Learner(service, "old")
        with Outage(service, UNAVAILABLE):
            jobs = {learner: [learner.submit() for _ in range(10)] for learner in (new, old)}
            workers = service.processes[1:]
            service.wait(
                lambda: all("model_outage_began" in each.log() for each in workers), "both to notice"
            )
            service.model.take_calls()
            service.wait(
                lambda: [PROBE.system in call.text for call in service.model.calls()[-4:]] == [True] * 4,
                "nothing but probes",
            )
            assert service.db.exists("select from ai_job where started_at is null")
            assert workers[0].stop() == 0

        for learner, own_jobs in jobs.items():
            assert attempts_to_succeed(learner, *own_jobs) == [1] * 10


def test_a_job_fails_once_both_it_and_the_outage_have_lasted_the_limit(engines):
    with engines.launch(env={"JOB_OUTAGE_HOURS": str(3 / 3600)}) as service:
        learner = Learner(service)
        with Outage(service, UNAVAILABLE):
            began = service.db.value("select now()")
            old, young = learner.submit(), learner.submit()
            service.wait(lambda: "model_outage_began" in service.logs(), "the outage")
            service.wait(lambda: learner.job(young)["lifecycleStatus"] == "queued", "the job to wait")
            move = "update ai_job set queued_at = now() + %s::interval where id = %s"
            service.db.execute(move, ["-1 day", old])
            service.db.execute(move, ["1 day", young])

            assert learner.wait_until(old, "failed")["errorCode"] == "model_outage"
            assert (service.db.value("select max(finished_at) from ai_job") - began).total_seconds() >= 3
            assert learner.job(young)["lifecycleStatus"] == "queued"

        learner.wait_until(young, "succeeded")


def test_a_job_that_alone_is_always_told_to_come_back_later_still_ends(engines):
    env = {"JOB_OUTAGE_HOURS": str(0.3 / 3600), "LLM_MAX_BACKOFF_SECONDS": "0.01"}
    with engines.launch(env=env) as service:
        learner = Learner(service)
        job = learner.submit(Reply(status=429, headers={"Retry-After": "0.1"}))

        assert learner.wait_until(job, "failed")["errorCode"] == "model_outage"
