"""The promise that the default settings make, on the default settings."""

import pytest

from feynman_harness.channels.http.server import Gate
from tests.engine.service import GOOD, Learner, engine_lab

pytestmark = pytest.mark.slow

DEFAULTS = dict.fromkeys(["JOB_LEASE_SECONDS", "RESCUE_INTERVAL_SECONDS", "JOB_BACKOFF_SECONDS"], "")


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
