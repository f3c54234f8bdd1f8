"""M-AI-05 §1 and E16: the pauses between attempts and retries, and the other timers, at their full length."""

import time
from collections.abc import Callable, Sequence
from email.utils import formatdate
from itertools import combinations, pairwise

import pytest

from feynman_harness.api import Call, Gate, Lab, Reply, Stack, WaitTimeout, clause

from ..client import Job, Learner
from ..driver import DEFAULT_TIMERS
from ..probes import message_lock_left, wait_for_rest

CLOCK_SLACK = 0.02  # timers are rounded to the millisecond, and may fire that much early
LEASE_SECONDS = 30
DEADLINE_SECONDS = 180
RETRY_AFTER_SECONDS = 2
# Several, because a late wake-up can lengthen one job's pause so much that it looks right.
JOBS = 3


class TimedJob:
    """A job whose model calls are answered at once and timed. A busy machine can only lengthen its pauses."""

    def __init__(self, learner: Learner, *replies: Reply | Callable[[], Reply]) -> None:
        self._arrivals: list[float] = []
        self._replies = replies
        draft = learner.draft()
        learner.stack.model.script(draft.token, self._answer)
        self.job: Job = learner.send(draft)

    def pauses(self, end: str) -> list[float]:
        """The seconds between its calls, once it has ended in this state."""
        self.job.ends(end)
        return [later - earlier for earlier, later in pairwise(self._arrivals)]

    def _answer(self, _: Call) -> Reply:
        reply = self._replies[min(len(self._arrivals), len(self._replies) - 1)]
        self._arrivals.append(time.monotonic())
        return reply if isinstance(reply, Reply) else reply()


def _assert_at_least(least: Sequence[float], pauses: Sequence[float], between: str) -> None:
    """Other pauses may lie between these: a gateway may repeat a call within one attempt."""
    assert any(
        all(pause > bound - CLOCK_SLACK for pause, bound in zip(chosen, least, strict=True))
        for chosen in combinations(pauses, len(least))
    ), f"Expected pauses of at least {_seconds(least)} between {between}, got {_seconds(pauses)}"


def _seconds(pauses: Sequence[float]) -> str:
    return " and ".join(f"{round(pause, 2):g} s" for pause in pauses) or "none"


def _assert_attempts_back_off(learner: Learner, first: float) -> None:
    """The second pause must also be under twice its due. One job that shows it is enough, so load cannot fail it."""
    second_pauses: list[float] = []

    def one_is_on_time() -> bool:
        for timed in [TimedJob(learner.other(), Reply("{}")) for _ in range(JOBS)]:
            pauses = timed.pauses("failed")
            _assert_at_least([first, 2 * first], pauses, "a job's attempts")
            second_pauses.append(max(pauses))
        return not learner.lab.target.conventions or min(second_pauses) < 4 * first

    try:
        learner.stack.wait(one_is_on_time, "a third attempt that is on time")
    except WaitTimeout:
        if not second_pauses:
            raise
        raise AssertionError(
            f"Expected a pause of {2 * first:g} s before a third attempt, got {min(second_pauses):.1f} s or more"
        ) from None


@clause("EV-DELAY-1")
def test_a_job_pauses_between_its_attempts(lab: Lab, timed_stack: Stack) -> None:
    _assert_attempts_back_off(Learner(lab, timed_stack), 1)


@clause("EV-LEGACY-8")
def test_a_legacy_job_pauses_between_its_attempts(lab: Lab, timed_legacy_stack: Stack) -> None:
    learner = Learner(lab, timed_legacy_stack)
    _assert_attempts_back_off(learner, learner.option("legacy_backoff_seconds"))


@clause("EV-DELAY-2")
def test_the_gateway_pauses_between_its_retries(lab: Lab, timed_stack: Stack) -> None:
    learner = Learner(lab, timed_stack)
    busy = Reply(status=503)
    for timed in [TimedJob(learner, busy, busy, learner.answer()) for _ in range(JOBS)]:
        _assert_at_least([0.5, 1], timed.pauses("succeeded"), "the retries of a call")


def _retry_after(form: str) -> Reply:
    # A date drops the fraction of its second.
    date = formatdate(time.time() + RETRY_AFTER_SECONDS + 1, usegmt=True)
    return Reply(status=429, headers={"Retry-After": date if form == "date" else str(RETRY_AFTER_SECONDS)})


@clause("EV-DELAY-2")
@pytest.mark.parametrize("form", ["seconds", "date"])
def test_the_gateway_honours_retry_after(lab: Lab, timed_stack: Stack, form: str) -> None:
    learner = Learner(lab, timed_stack)
    timed = TimedJob(learner, lambda: _retry_after(form), learner.answer())
    _assert_at_least([RETRY_AFTER_SECONDS], timed.pauses("succeeded"), "a 429 with Retry-After and its retry")


@clause("EV-DELAY-3")
def test_a_lease_and_a_messages_lock_last_thirty_seconds(lab: Lab, timed_stack: Stack) -> None:
    """Each was last renewed at some time between the submission and now."""
    learner = Learner(lab, timed_stack)
    began = time.time()
    with Gate() as gate:
        job = learner.submit(learner.answer(gate)).called()
        lease = "select extract(epoch from lease_expires_at - now())::float from job where id = %s"
        seconds_left = {
            "lease": timed_stack.db.value(lease, [job.id]) or 0,
            "lock on the message": message_lock_left(job),
        }
        slack = time.time() - began + CLOCK_SLACK
    for name, left in seconds_left.items():
        if not LEASE_SECONDS - slack <= left <= LEASE_SECONDS + CLOCK_SLACK:
            raise AssertionError(
                f"Expected a {name} of {LEASE_SECONDS} s, got one with {left:.1f} s left after {slack:.1f} s"
            )


@clause("EV-DELAY-3")
def test_an_attempt_has_three_minutes(lab: Lab) -> None:
    """The gateway waits for a retry only if that fits within the deadline, which shows its length at once."""
    with lab.launch(env=DEFAULT_TIMERS | {"LLM_MAX_BACKOFF_SECONDS": "3600"}) as stack:

        def told_to_wait(seconds: int) -> Job:
            learner = Learner(lab, stack)
            job = learner.submit(Reply(status=429, headers={"Retry-After": str(seconds)})).called()
            stack.wait(lambda: learner.rows("usage_log"), "the usage row of a refused call")
            return job

        fits, too_long = told_to_wait(DEADLINE_SECONDS - 20), told_to_wait(DEADLINE_SECONDS)
        stack.wait(lambda: too_long.state != "running", f"a job to give up a wait of {DEADLINE_SECONDS} s")
        assert fits.state == "running", f"A job gave up a wait that fits within {DEADLINE_SECONDS} s"
        fits.cancelled()  # or the service would wait for it as it stops


@clause("EV-DELAY-3")
def test_legacy_runs_one_job_at_a_time(lab: Lab, timed_legacy_stack: Stack) -> None:
    learner = Learner(lab, timed_legacy_stack)
    with Gate() as gate:
        learner.submit(learner.answer(gate)).called()
        second = learner.submit()
        wait_for_rest(timed_legacy_stack, *timed_legacy_stack.running)
        assert second.state == "queued", f"Expected a second Legacy job to wait its turn, got {second.state}"
    second.ends("succeeded")


@clause("EV-OUTAGE-1")
def test_a_job_waits_for_an_outage_up_to_the_limit(lab: Lab) -> None:
    limit_seconds = 2
    with lab.launch(env={"JOB_OUTAGE_HOURS": str(limit_seconds / 3600)}) as stack:
        learner = Learner(lab, stack)
        draft, began = learner.draft(), time.monotonic()
        stack.model.script("", Reply(status=503))
        learner.send(draft).ends("failed")
        _assert_at_least([limit_seconds], [time.monotonic() - began], "a submission and its failure")


@clause("EV-DELAY-4")
def test_the_service_rests_between_its_polls(lab: Lab, timed_stack: Stack) -> None:
    """One relay is idle, and the other waits for the model."""
    learner = Learner(lab, timed_stack)
    is_quiet = """
        select bool_and(state = 'idle' and state_change < now() - interval '0.1 second') from pg_stat_activity
        where datname = current_database() and backend_type = 'client backend' and pid <> pg_backend_pid()"""
    with Gate() as gate:
        learner.script_cards(Reply(status=400, gate=gate))
        learner.evaluate()
        timed_stack.wait(learner.card_calls, "the call for cards")
        timed_stack.wait(lambda: timed_stack.db.value(is_quiet), "0.1 s in which the service runs no SQL")
