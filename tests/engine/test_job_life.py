"""A job's life, in any order, on the real store, projector, rescuer and queue, against a model of it."""

from uuid import uuid4

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from feynman_engine.db.connection import Database
from feynman_engine.evaluation.definitions import REGISTRY, UNIFIED
from feynman_engine.evaluation.projector import project
from feynman_engine.evaluation.router import Router
from feynman_engine.evaluation.submission import Submission
from feynman_engine.jobs import store
from feynman_engine.jobs.definition import JobFailure
from feynman_engine.jobs.queue import JobQueue
from feynman_engine.jobs.rescuer import Rescuer
from feynman_engine.jobs.runner import Runner
from feynman_engine.settings import Settings, WorkerSettings
from feynman_harness.loop import run
from tests.engine.service import EVALUATION

LEASE = 3600
OLD_WORD = {"queued": "pending", "running": "processing", "succeeded": "completed"}
OBSERVED = """
    select lifecycle_status, status, attempt_count, lease_expires_at is not null as leased,
        finished_at is not null as finished, validated_output ->> 'summary' as output,
        array(select summary from analysis_result where job_id = job.id) as results,
        (select count(*) from focus_item where user_id = job.user_id) as focus_items,
        (select count(*) from ai_job_artifact where job_id = job.id) as artifacts,
        array(select event_type from outbox_event where job_id = job.id order by created_at) as events
    from ai_job job where user_id = %s
"""


class Parts:
    def __init__(self, sql):
        self.sql = sql
        options = Settings(database_url=sql.url, queue_url=None, feynman_engine_mode="unified")
        self.db = Database(sql.url)
        self.queue = JobQueue(options, REGISTRY)
        self.router = Router(self.db, self.queue, options)
        self.runner = Runner(self.db, self.queue, REGISTRY, {}, WorkerSettings(job_lease_seconds=LEASE))
        self.rescuer = Rescuer(self.db, self.queue, REGISTRY, self.runner, LEASE)
        run(self.queue.ping())


@pytest.fixture
def parts(migrated):
    parts = Parts(migrated)
    yield parts
    run(parts.queue.aclose())
    run(parts.db.close())


class JobLife(RuleBasedStateMachine):
    def __init__(self, parts, visited):
        super().__init__()
        self.parts, self.db, self.visited = parts, parts.db, visited
        self.submission = Submission(uuid4().hex, "title", "content", "explanation")
        self.id = run(parts.router.submit(self.submission)).job.id
        self.state, self.count, self.summary = "queued", 0, None
        self.attempts = []  # all but the holder are zombies, and go on writing
        self.holder = None

    def teardown(self):
        self.parts.sql.execute("delete from ai_job; delete from bullmq.job")

    def pick(self, age):
        return self.attempts[max(0, len(self.attempts) - 1 - age)]

    def move(self, state):
        self.state, self.holder = state, None

    def lose_attempt(self, retryable):
        self.move("queued" if retryable and self.count < UNIFIED.attempts else "failed")

    has_run = precondition(lambda self: self.attempts)
    ages = st.sampled_from([0, 0, 1, 2])

    @rule()
    def submit_again(self):
        receipt = run(self.parts.router.submit(self.submission))
        assert (receipt.job.id, receipt.created) == (self.id, False)

    @initialize(at_once=st.sampled_from([True, True, False]))
    def start(self, at_once):
        if at_once:
            self.deliver()

    @rule()
    def deliver(self):
        attempt = run(store.lock_if_queued(self.db, self.id, LEASE))
        assert (attempt is not None) == (self.state == "queued")
        if attempt:
            self.state, self.count, self.holder = "running", self.count + 1, attempt
            self.attempts.append(attempt)

    @has_run
    @rule(age=ages)
    def finish(self, age):
        attempt, summary = self.pick(age), uuid4().hex
        projected = run(project(self.db, attempt, attempt.snapshot, {**EVALUATION, "summary": summary}))
        assert projected == (attempt is self.holder)
        if projected:
            self.summary = summary
            self.move("succeeded")

    @has_run
    @rule(age=ages, retryable=st.sampled_from([True, True, False]), then_deliver=st.booleans())
    def fail(self, age, retryable, then_deliver):
        attempt = self.pick(age)
        run(self.parts.runner.settle_failure(attempt, JobFailure("broken", "a\0b", retryable=retryable)))
        if attempt is self.holder:
            self.lose_attempt(retryable)
        if then_deliver:
            self.deliver()

    @has_run
    @rule(age=ages)
    def shut_down(self, age):
        attempt = self.pick(age)
        assert run(store.hand_back_if_running(self.db, attempt)) == (attempt is self.holder)
        if attempt is self.holder:
            self.count -= 1
            self.move("queued")

    @has_run
    @rule(heartbeat=st.none() | ages, then_deliver=st.booleans())
    def outlast_the_lease(self, heartbeat, then_deliver):
        self.parts.sql.execute("update ai_job set lease_expires_at = lease_expires_at - interval '1 day'")
        beating = [] if heartbeat is None else [self.pick(heartbeat)]
        run(store.renew_if_running(self.db, beating, LEASE))
        run(self.parts.rescuer.run_once())
        if self.holder and self.holder not in beating:
            self.lose_attempt(retryable=True)
        if then_deliver:
            self.deliver()

    @rule()
    def lose_the_queue(self):
        self.parts.sql.execute("""
            delete from bullmq.job; update outbox_event set status = 'delivered';
            update ai_job set queued_at = queued_at - interval '1 day'
        """)
        run(self.parts.rescuer.run_once())
        messages = [row["data"] for row in self.parts.sql.rows("select data from bullmq.job")]
        assert messages == ([{"jobId": self.id}] if self.state == "queued" else [])

    @rule()
    def cancel(self):
        cancelled = run(store.cancel_if_unfinished(self.db, self.id))
        assert cancelled == (self.state in ("queued", "running"))
        if cancelled:
            self.move("cancelled")

    @rule()
    def retry(self):
        retried = run(store.retry_if_failed(self.db, self.id)) is not None
        assert retried == (self.state in ("failed", "cancelled"))
        if retried:
            self.count = 0
            self.move("queued")

    @invariant()
    def the_database_agrees(self):
        self.visited.add(self.state)
        done = self.state == "succeeded"
        assert self.parts.sql.row(OBSERVED, [self.submission.user_id]) == {
            "lifecycle_status": self.state,
            "status": OLD_WORD.get(self.state, "failed"),
            "attempt_count": self.count,
            "leased": self.state == "running",
            "finished": self.state not in ("queued", "running"),
            "output": self.summary,
            "results": [self.summary] * done,
            "focus_items": 2 * done,
            "artifacts": 3 * done,
            "events": ["ai.job.enqueue"] + ["ai.analysis.completed"] * done,
        }

    @invariant()
    def only_the_holder_is_alive(self):
        zombies = [attempt for attempt in self.attempts if attempt is not self.holder]
        assert run(store.no_longer_held(self.db, self.attempts)) == zombies


def test_a_job_follows_its_model(parts):
    visited = set()
    quick = settings(derandomize=True, database=None, deadline=None, max_examples=40, stateful_step_count=20)

    run_state_machine_as_test(lambda: JobLife(parts, visited), settings=quick)

    assert visited == {"queued", "running", "succeeded", "failed", "cancelled"}


def test_the_rescuer_sends_again_a_lost_backlog_of_several_pages(parts):
    for number in range(230):
        run(parts.router.submit(Submission("u1", "title", "content", f"explanation {number}")))
    parts.sql.execute("""
        update ai_job set queued_at = now() - interval '1 day';
        update outbox_event set status = 'delivered' where job_id <> (select max(id) from ai_job)
    """)

    run(parts.rescuer.run_once())

    # The one that is left is still the dispatcher's to send.
    assert parts.sql.value("select count(distinct data) from bullmq.job") == 229
