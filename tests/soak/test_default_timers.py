"""The promise that the default settings make, on the default settings."""

import time

import pytest

from feynman_harness.channels.http.model import Reply
from feynman_harness.channels.http.server import Gate
from tests.engine.service import GOOD, Learner, Outage, engine_lab

pytestmark = pytest.mark.slow

DEFAULTS = dict.fromkeys(
    ["JOB_LEASE_SECONDS", "RESCUE_INTERVAL_SECONDS", "JOB_BACKOFF_SECONDS", "LLM_BACKOFF_SECONDS"], ""
)


def test_the_job_of_a_killed_worker_resumes_within_45_seconds(postgres):
    with (
        engine_lab(postgres) as lab,
        lab.launch(env=DEFAULTS, roles=["api", "worker"]) as service,
        Gate() as gate,
    ):
        learner = Learner(service)
        job_id, _ = learner.submit_held(gate, GOOD)
        survivor = service.start("worker")
        service.wait(lambda: "started" in survivor.log(), "the second worker")

        service.processes[1].kill()
        killed_at = service.db.value("select now()")

        assert learner.wait_until(job_id, "succeeded")["attemptCount"] == 2
        seconds = (service.db.value("select started_at from ai_job") - killed_at).total_seconds()
        print(f"resumed after {seconds:.1f} s")
        assert seconds < 45


def test_ten_jobs_outlive_an_outage_of_a_minute(postgres):
    with engine_lab(postgres) as lab, lab.launch(env=DEFAULTS) as service:
        learner = Learner(service)
        with Outage(service, Reply(status=503)):
            jobs = [learner.submit() for _ in range(10)]
            time.sleep(60)  # the outage itself
            assert {learner.job(job_id)["lifecycleStatus"] for job_id in jobs} == {"queued"}
            calls = len(service.model.calls())

        assert [learner.wait_until(job_id, "succeeded")["attemptCount"] for job_id in jobs] == [1] * 10
        service.wait(lambda: service.db.value("select count(*) from review_card") == 20, "the cards")
        print(f"{calls} calls during the outage")
        assert calls <= 3 * len(jobs) + 15
