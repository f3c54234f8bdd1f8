"""E11: a job outlives its worker and its queue, and a worker that comes back late changes nothing."""

import signal

import pytest

from feynman_harness.api import Gate, Inconclusive, Lab, Reply, WaitTimeout, clause

from ..client import Job, Learner
from ..probes import expire_lease, freeze, lose_messages, send_signal, wait_for_rest
from ..switch import require_roles

STALE, FRESH = 11, 22


def _assert_projected_once(job: Job) -> None:
    learner = job.ends("succeeded").learner
    scores = {job.one("result")["mastery_score"], job.row["validated_output"]["score"]}
    assert scores == {FRESH}, "The answer of an attempt that had lost the job was stored"
    assert learner.counts("focus_item", "artifact") == {"focus_item": 2, "artifact": 3}


@clause("EV-RECOVER-1")
def test_a_job_is_finished_once_after_its_worker_is_killed(lab: Lab) -> None:
    with lab.launch() as stack, Gate() as gate:
        learner = Learner(lab, stack)
        job = learner.submit(learner.answer(gate, score=STALE), learner.answer(score=FRESH)).called()
        stack.restart(*stack.running)
        expire_lease(job)
        _assert_projected_once(job)
        assert job.row["attempt_count"] == len(job.calls()) == 2


def _strand(learner: Learner, attempts: int, lease_left: str = "-1 day") -> Job:
    """A job whose row says what a worker that died in the given attempt would have left."""
    job = learner.submit(Reply(status=401), learner.answer(score=FRESH)).ends("failed")
    left_behind = """
        update job set lifecycle_status = 'running', status = 'processing', finished_at = null,
            attempt_count = %s, lease_expires_at = now() + %s::interval
        where id = %s"""
    learner.stack.db.execute(left_behind, [attempts, lease_left, job.id])
    return job


@clause("EV-RECOVER-2")
def test_a_job_that_kills_its_workers_fails_after_three_attempts(learner: Learner) -> None:
    spent, unspent = _strand(learner, 3), _strand(learner.other(), 2)
    _assert_projected_once(unspent)
    assert len(spent.ends("failed").calls()) == 1


@clause("EV-RECOVER-2")
def test_a_job_is_left_alone_until_its_lease_expires(learner: Learner) -> None:
    leased = _strand(learner, 1, lease_left="1 hour")
    _assert_projected_once(_strand(learner.other(), 1))  # so the rescuer has been by
    assert (leased.state, len(leased.calls())) == ("running", 1), (
        "A job was taken over an hour before its time"
    )
    expire_lease(leased)
    _assert_projected_once(leased)


@clause("EV-LEGACY-7")
def test_a_legacy_job_is_rescued_too(legacy_learner: Learner) -> None:
    assert _strand(legacy_learner, 1).ends("succeeded").one("result")["mastery_score"] == FRESH


@clause("EV-RECOVER-2")
def test_the_lease_is_renewed_during_a_slow_call(learner: Learner) -> None:
    with Gate() as gate:
        job = learner.submit(learner.answer(gate, score=FRESH)).called()
        first = job.row["lease_expires_at"]
        assert first, "A running job has no lease"
        learner.stack.wait(lambda: job.row["lease_expires_at"] != first, "the lease to be renewed")
        assert (job.state, job.row["lease_expires_at"] > first) == ("running", True)
    _assert_projected_once(job)
    assert len(job.calls()) == 1


@clause("EV-RECOVER-6")
def test_a_locked_job_holds_up_no_other_lease(learner: Learner) -> None:
    db, leases = learner.stack.db, set()
    with Gate() as gate:
        locked, other = (each.submit(each.answer(gate)).called() for each in (learner, learner.other()))

        def is_renewed_thrice() -> bool:
            """By the third time the locked job has been due as well."""
            leases.add(other.row["lease_expires_at"])
            return len(leases) > 3

        with db.connection.transaction():
            db.execute("select from job where id = %s for update", [locked.id])
            learner.stack.wait(is_renewed_thrice, "a lease to be renewed while another job is locked")
    other.ends("succeeded")


def _late_replies(learner: Learner, gate: Gate) -> dict[str, Reply]:
    return {
        "answer": learner.answer(gate, score=STALE, weaknesses=["stale"]),
        "refusal": Reply(status=401, gate=gate),
    }


@clause("EV-RECOVER-3")
def test_a_stalled_worker_changes_nothing_when_it_wakes(lab: Lab) -> None:
    """It wakes with an answer or a refusal, for a job that its successor has finished or is still running."""
    require_roles(lab, "worker")
    with lab.launch() as stack, Gate() as stalled, Gate() as successor:
        jobs = []
        for kind in ("answer", "refusal"):
            for held in (None, successor):
                learner = Learner(lab, stack)
                jobs.append(
                    learner.submit(_late_replies(learner, stalled)[kind], learner.answer(held, score=FRESH))
                )
        try:
            for job in jobs:
                job.called().learner.drain_outbox()
        except WaitTimeout:
            raise Inconclusive("The check needs a worker that runs four jobs at once.") from None
        zombies = stack.running
        freeze(stack, *zombies)
        # On a busy machine the zombie could otherwise find the successor's own lease expired.
        stack.start("worker", {"JOB_LEASE_SECONDS": "600"} if lab.target.conventions else {})
        for job in jobs:
            expire_lease(job)
        for job in jobs:
            job.called(2)
        for job in jobs[::2]:
            job.ends("succeeded")
        stalled.open()
        stack.wait(
            lambda: all(job.calls()[0].answered or job.calls()[0].aborted for job in jobs), "late replies"
        )
        send_signal(signal.SIGCONT, *zombies)
        jobs[0].public_status()  # it is awake
        wait_for_rest(stack, *zombies)  # a worker with no graceful shutdown would be stopped before it writes
        for zombie in zombies:
            zombie.stop()  # and has made whatever writes it was going to
        states = [job.state for job in jobs]
        assert states == ["succeeded", "running"] * 2, f"After the stalled worker woke, its jobs are {states}"
        successor.open()
        for job in jobs:
            _assert_projected_once(job)
        if lab.target.conventions:  # elsewhere the successor's own lease may have run out
            calls = [len(job.calls()) for job in jobs]
            assert calls == [2] * 4, f"The stalled worker sent a job back to the queue: the calls are {calls}"


@clause("EV-RECOVER-5")
@pytest.mark.parametrize("kind", ["answer", "refusal"])
def test_a_write_with_an_old_fence_is_ignored(learner: Learner, kind: str) -> None:
    """The job stays `running`, so only the fence tells the attempt that it is over."""
    taken_over = "update job set fence = fence + 1, lease_expires_at = now() - interval '1 day' where id = %s"
    jobs = []
    for each in (learner.other() for _ in range(3)):  # a heartbeat may abort one call before it can write
        with Gate() as gate:
            jobs.append(each.submit(_late_replies(each, gate)[kind], each.answer(score=FRESH)).called())
            learner.stack.db.execute(taken_over, [jobs[-1].id])
    for job in jobs:
        _assert_projected_once(job)


@clause("EV-RECOVER-4")
def test_a_job_that_the_queue_lost_is_run(waiting_learner: Learner) -> None:
    job = waiting_learner.submit(waiting_learner.answer(score=FRESH))
    lose_messages(job)
    with waiting_learner.stack.start("worker"):
        _assert_projected_once(job)
