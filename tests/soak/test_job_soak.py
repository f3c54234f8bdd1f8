"""2,000 jobs on three workers, through kills, a database crash, an emptied Redis and a flaky provider."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import redis

from feynman_engine.llm.gateway import PROBE
from feynman_harness.channels.http.model import Reply
from feynman_harness.channels.http.server import Gate
from feynman_harness.postgres.cluster import private_cluster
from feynman_harness.waiting import wait_for
from tests.engine.service import CARDS, EVALUATION, SUBMIT, Learner, engine_lab, explanation

pytestmark = [pytest.mark.slow, pytest.mark.redis]

JOBS, WORKERS, USERS = 2000, 3, 50
SETTINGS = {"JOB_LEASE_SECONDS": "3", "RESCUE_INTERVAL_SECONDS": "0.5", "JOB_CONCURRENCY": "20"}
PATIENCE = 600
HICCUPS = [
    Reply(status=500),
    Reply(status=429, headers={"Retry-After": "0"}),
    Reply(hang_up=True),
    Reply(body="\n\n\n"),
    Reply("I would rather not."),
]

UNFINISHED = """
    select from ai_job where lifecycle_status in ('queued', 'running')
    union all select from outbox_event where status not in ('delivered', 'dead_letter')
"""
PRODUCTS = """
    select lifecycle_status,
        (select count(*) from analysis_result where job_id = job.id and raw_result = job.validated_output),
        (select count(*) from ai_job_artifact where job_id = job.id) as artifacts,
        (select count(*) from outbox_event where job_id = job.id and event_type ~ 'completed') as events
    from ai_job job
"""


def test_no_job_is_lost_stranded_or_projected_twice():
    dice = random.Random(3)

    def flaky_provider(call):
        if dice.random() < 0.1:
            return dice.choice(HICCUPS)
        return Reply(CARDS if "frontText" in call.text else {**EVALUATION, "summary": f"{dice.random()}"})

    with (
        private_cluster() as server,
        engine_lab(server) as lab,
        lab.launch("redis", env=SETTINGS, roles=["api", *["worker"] * WORKERS]) as service,
        redis.Redis.from_url(service.values["redis_url"]) as queue,
        ThreadPoolExecutor(8) as clients,
    ):
        service.model.script("", flaky_provider)
        workers = service.processes[1:]
        learners = [Learner(service) for _ in range(USERS)]

        def submit_until_acknowledged(number):
            def attempt():
                try:
                    response = learners[number % USERS].post(SUBMIT, explanation(f"explanation {number}"))
                except httpx.TransportError:
                    return None
                assert response.status_code in (200, 201, 500), response.text
                return response.json().get("jobId")

            return wait_for(attempt, "an acknowledgement", 120)

        def count(state):
            return service.db.value("select count(*) from ai_job where lifecycle_status = %s", [state])

        def while_every_slot_is_busy(fault):
            """So that a kill has victims, and the queue holds messages to lose."""

            def strike():
                with Gate() as gate:
                    service.model.script(
                        lambda call: PROBE.system not in call.text, Reply(status=503, gate=gate)
                    )
                    service.wait(lambda: count("running") >= 20 * WORKERS, "full workers", PATIENCE)
                    service.wait(lambda: queue.llen("bull:ai-interactive:wait"), "a backlog", PATIENCE)
                    fault()
                    service.model.script("", flaky_provider)

            return strike

        def kill_a_worker():
            index = dice.randrange(WORKERS)
            [workers[index]] = service.restart(workers[index])

        def crash_the_database():
            service.db.close()
            server.stop()
            server.start()

        faults = [
            while_every_slot_is_busy(kill_a_worker),
            crash_the_database,
            kill_a_worker,
            while_every_slot_is_busy(queue.flushall),
            kill_a_worker,
            crash_the_database,
            queue.flushall,
            kill_a_worker,
        ]
        share, submissions = JOBS // len(faults), []
        for turn, fault in enumerate(faults):
            numbers = range(turn * share, (turn + 1) * share)
            submissions += [clients.submit(submit_until_acknowledged, number) for number in numbers]
            service.wait(submissions[-share * 3 // 4].done, "the load to be under way", PATIENCE)
            fault()
        acknowledged = [submission.result() for submission in submissions]
        service.wait(lambda: not service.db.exists(UNFINISHED), "all work to finish", PATIENCE)
        service.wait(lambda: not queue.keys("bull:ai-interactive:*-[0-9]*"), "the queue to empty", PATIENCE)

        assert sorted(acknowledged) == sorted(row["id"] for row in service.db.rows("select id from ai_job"))
        assert len(acknowledged) == JOBS
        products = Counter(tuple(row.values()) for row in service.db.rows(PRODUCTS))
        assert set(products) <= {("succeeded", 1, 3, 1), ("failed", 0, 0, 0)}
        assert not service.db.exists("select from ai_job where status = 'failed' and attempt_count < 3")
        assert count("failed") < JOBS / 100
        assert service.db.value("select count(*) from analysis_result") == count("succeeded")
        assert service.db.value("select count(*) from focus_item") == 2 * USERS
        receipts = service.db.value("select count(*) from review_card_receipt")
        dead = service.db.value(
            "select count(*) from outbox_event where status = 'dead_letter' and event_type ~ 'completed'"
        )
        assert service.db.value("select count(*) from review_card") == 2 * receipts
        assert receipts + dead >= count("succeeded")
        assert dead < JOBS / 100
        for proof_that_a_fault_struck in ("job_lease_expired", "job_sent_again", "duty_failed"):
            assert proof_that_a_fault_struck in service.logs()
        print(products, f"{dead} card events dead")
