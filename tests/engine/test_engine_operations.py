"""What an operator relies on: metrics, logs, retention, readiness and shutdown."""

import signal
from uuid import uuid4

import pytest

from feynman_harness.channels.http.model import Reply
from feynman_harness.channels.http.server import Gate
from feynman_harness.ports import is_listening, reserved_port
from feynman_harness.postgres.cluster import private_cluster
from tests.engine.service import GOOD, SUBMIT, Learner, engine_lab, explanation, log_lines, metric

WORKER_WITH_PROBES = {"WORKER_PORT": "{port}"}
LONG_LEASE = {"JOB_LEASE_SECONDS": "3600"}  # so that nothing here is the rescuer's doing


def wait_for_cards(service, count=1):
    handled = "select count(*) from outbox_event where event_type ~ 'completed' and status = 'delivered'"
    service.wait(lambda: service.db.value(handled) == count, "the review cards")


def test_metrics_follow_a_backlog_from_the_api_to_a_worker(engines):
    with engines.launch(roles=["api"]) as service:
        learner = Learner(service)
        jobs = [learner.submit() for _ in range(2)]
        service.db.execute("update outbox_event set created_at = now() - interval '1 hour'")

        assert metric(service, "feynman_submissions_total", engine="unified", outcome="created") == 2
        assert metric(service, "feynman_queue_depth", job_type="feynman_evaluation") == 2
        assert metric(service, "feynman_outbox_lag_seconds", event_type="ai.job.enqueue") >= 3600

        port = service.start("worker", WORKER_WITH_PROBES).port
        service.wait_until_ready(port)
        wait_for_cards(service, len(jobs))
        service.wait(lambda: service.logs().count("job_attempt_ended") == 2, "both attempts to end")

        assert metric(service, "feynman_queue_depth", job_type="feynman_evaluation") == 0
        assert metric(service, "feynman_job_attempt_seconds_count", port, outcome="succeeded") == 2
        assert metric(service, "feynman_model_tokens_total", port, tier="primary", kind="prompt") == 240
        assert metric(service, "feynman_model_tokens_total", port, tier="cheap", kind="completion") == 160


def test_logs_are_json_with_the_job_id_and_no_private_text_even_when_sql_fails(engines):
    private = uuid4().hex
    with engines.launch(env={"LOG_LEVEL": "debug"}) as service:
        learner = Learner(service)
        # PostgreSQL quotes the whole row when a check fails.
        service.db.execute("alter table analysis_result add check (false)")
        job_id = learner.submit(Reply({**GOOD.content, "summary": private}), text=private)
        job = learner.wait_until(job_id, "failed")
        service.db.execute("alter table ai_job_snapshot add check (false) not valid")
        refused = learner.post(SUBMIT, explanation(private + "!"))
        learner.get(f"/api/ai-analysis/{private}", q=private)
        service.processes[0].stop()

        lines = log_lines(service)
        for secret in (private, learner.headers["Authorization"][-20:], *service.secrets.planted.values()):
            assert secret not in service.logs() + refused.text + str(job)
    ended = [line for line in lines if line["event"] == "job_attempt_ended"]
    assert [(line["job_id"], line["outcome"]) for line in ended] == [
        (job_id, outcome) for outcome in ("requeued", "requeued", "failed")
    ]
    errors = {(line["event"], line["error"], line["sqlstate"]) for line in lines if line["level"] == "error"}
    assert errors == {(event, "CheckViolation", "23514") for event in ("job_error", "job_not_created")}


def test_retention_deletes_old_delivered_rows_and_nothing_else(engines):
    with engines.launch(env={"RETENTION_INTERVAL_SECONDS": "0.1"}) as service:
        job_id = Learner(service).submit()
        wait_for_cards(service)
        service.db.execute(
            """
            insert into outbox_event (event_type, job_id, job_type, payload, status, updated_at)
            select 'old', %s, 'none', '{}', status, now() - days * interval '1 day'
            from (values ('delivered', 8, 2500), ('dead_letter', 8, 1), ('delivered', 6, 1), ('retrying', 99, 1))
                as wanted (status, days, copies), generate_series(1, copies)
            """,
            [job_id],
        )
        left = "select array_agg(status::text order by status) from outbox_event where event_type = 'old'"

        service.wait(lambda: len(service.db.value(left)) <= 3, "retention")

        assert service.db.value(left) == ["dead_letter", "delivered", "retrying"]
        service.wait(lambda: not service.db.exists("select from bullmq.job"), "the finished message to go")
        assert service.db.value("select count(*) from analysis_result") == 1


def test_an_idle_service_writes_nothing():
    newest_write = "select pg_snapshot_xmax(pg_current_snapshot())::text"
    with (
        private_cluster({"autovacuum": "off"}) as server,  # transaction ids are shared by a whole server
        engine_lab(server) as lab,
        lab.launch(env={"RESCUE_INTERVAL_SECONDS": "0.02"}, wire=True) as service,
    ):
        before, statements = service.db.value(newest_write), service.wire.statement_count

        service.wait(lambda: service.wire.statement_count > statements + 300, "many rounds of every loop")

        assert service.db.value(newest_write) == before


def test_readiness_and_work_recover_from_a_database_outage():
    with (
        private_cluster() as server,
        engine_lab(server) as lab,
        lab.launch(env=LONG_LEASE) as service,
        Gate() as gate,
    ):
        learner = Learner(service)
        in_flight, call = learner.submit_held(gate)
        service.db.close()
        server.stop()
        gate.open()
        service.wait(lambda: call.answered, "the model's answer")

        assert [service.http.get(path).status_code for path in ("/health", "/health/live")] == [503, 200]
        assert metric(service, "feynman_database_up") == 0
        assert learner.post(SUBMIT, explanation()).json()["errorCode"] == "JOB_CREATION_FAILED"
        late_worker = service.start("worker")
        service.wait(lambda: "duty_failed" in late_worker.log(), "a worker to start without its database")

        server.start()

        assert service.http.get("/health").status_code == 200
        assert learner.wait_until(in_flight, "succeeded")["attemptCount"] == 1  # the paid answer was kept
        service.processes[0].stop()
        service.start("api", main_port=True)
        service.wait_until_ready()
        assert learner.wait_until(learner.submit(), "succeeded")["attemptCount"] == 1


@pytest.mark.parametrize("variant", ["unified", "legacy"])
def test_shutdown_stops_listening_and_finishes_the_job_in_flight(engines, variant):
    with engines.launch(variant, env={"SHUTDOWN_GRACE_SECONDS": "600"}) as service, Gate() as gate:
        Learner(service).submit_held(gate)
        [process] = service.processes

        process.told_to_end = True
        process.send_signal(signal.SIGTERM)
        service.wait(lambda: not is_listening(service.port), "the port to close")
        gate.open()

        assert process.wait() == 0
        assert service.db.value("select lifecycle_status from ai_job") == "succeeded"
        assert {line["level"] for line in log_lines(service)} == {"info"}
        if variant == "legacy":  # its event would not survive the process
            assert service.db.value("select count(*) from review_card") == 2


def test_at_the_deadline_a_job_is_handed_back_without_losing_an_attempt(engines):
    with engines.launch(env={"SHUTDOWN_GRACE_SECONDS": "0.05", **LONG_LEASE}) as service, Gate() as gate:
        learner = Learner(service)
        job_id, call = learner.submit_held(gate, GOOD)

        assert service.processes[0].stop() == 0

        service.wait(lambda: call.aborted, "the engine to hang up")
        service.restart(*service.processes)
        assert learner.wait_until(job_id, "succeeded")["attemptCount"] == 1


def test_a_second_interrupt_ends_the_process_at_once(engines):
    with engines.launch(env={"SHUTDOWN_GRACE_SECONDS": "600"}) as service, Gate() as gate:
        Learner(service).submit_held(gate)
        [process] = service.processes
        process.send_signal(signal.SIGINT)
        service.wait(lambda: "stopping" in process.log(), "the first signal to be seen")

        assert process.stop(by=signal.SIGINT) == 1
        assert log_lines(service)[-1]["event"] == "shutdown_forced"


def test_a_message_held_by_a_dead_consumer_is_delivered(engines):
    with engines.launch("legacy", roles=["api"]) as service:
        learner = Learner(service)
        job_id = learner.submit()
        service.db.execute("update bullmq.job set state = 'active', lock_token = 'dead', locked_until_ms = 1")

        service.start("worker")

        assert learner.wait_until(job_id, "succeeded")["attemptCount"] == 1


def test_jobs_accepted_while_the_queue_is_gone_run_once_there_is_one(engines):
    with reserved_port() as nobody:
        env = {"QUEUE_URL": f"redis://127.0.0.1:{nobody}", "FEYNMAN_ENGINE_MODE": "unified"}
        with engines.launch(env=env, roles=["api"]) as service:
            learner = Learner(service)
            job_id = learner.submit()
            worker = service.start("worker", WORKER_WITH_PROBES)
            service.wait(lambda: service.db.value("select last_error from outbox_event"), "a failed dispatch")
            service.wait(lambda: is_listening(worker.port), "the worker's probes")
            readiness = service.http.get(f"http://127.0.0.1:{worker.port}/health")
            assert (readiness.status_code, readiness.json()["message"]) == (503, "The queue does not answer")

            service.restart(worker, env={"QUEUE_URL": ""})

            assert learner.wait_until(job_id, "succeeded")["attemptCount"] == 1
