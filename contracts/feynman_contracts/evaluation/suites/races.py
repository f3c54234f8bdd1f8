"""M-AI-05 §7.2, §11.2, §13.1: every order in which two actors' statements can meet."""

from collections.abc import Callable
from functools import partial
from typing import Any

import httpx

from feynman_harness.api import (
    Gate,
    Inconclusive,
    Lab,
    NotSupported,
    Operation,
    Racer,
    Reply,
    Stack,
    WaitTimeout,
    Work,
    clause,
)

from ..client import FINISHED, PACK, PRODUCTS, Job, Learner, unique
from ..faults import WEAKNESSES, all_is_done, assert_one_evaluation
from ..probes import add_message, messages

Pair = tuple[Work, Work]


def _operation(lab: Lab, name: str, prepare: Callable[[Learner], Pair]) -> Operation:
    return Operation(
        name,
        lambda stack: prepare(Learner(lab, stack)),
        ignore=lab.option(PACK, "heartbeat_sql"),
        unordered=lab.option(PACK, "queue_sql"),
    )


def _at_the_model(learner: Learner, **output: Any) -> tuple[Job, Work]:
    """A job whose model call is held, and the work of letting it go on to its end."""
    gate = Gate()
    job = learner.submit(learner.answer(gate, **output), answerId=unique("a"))
    try:
        job.called().learner.drain_outbox()
    except WaitTimeout:
        raise Inconclusive("The check needs a worker that runs two jobs at once.") from None

    def project() -> None:
        gate.open()
        job.stack.wait(lambda: job.state in FINISHED and not _is_in_the_queue(job), "the worker to let go")

    return job, Work(project, all_is_done(learner))


def _sees_the_queue(stack: Stack) -> bool:
    return "redis_url" in stack.values or stack.db.has("queue_message")


def _is_in_the_queue(job: Job) -> bool:
    return _sees_the_queue(job.stack) and bool(messages(job))


@clause("EV-RACE-1")
def test_two_identical_submissions(lab: Lab, race: Racer) -> None:
    def prepare(learner: Learner) -> Pair:
        draft = learner.draft(sessionId=unique("s"), answerId=unique("a"))
        answers: list[httpx.Response] = []

        def submit() -> httpx.Response:
            answers.append(answer := learner.post(draft))
            return answer

        def check() -> None:
            statuses = sorted(answer.status_code for answer in answers)
            assert statuses == [200, 201], f"The two submissions got {statuses}"
            assert len({answer.json()["jobId"] for answer in answers}) == 1, (
                "They were told of different jobs"
            )
            assert_one_evaluation(learner)

        return Work(submit, all_is_done(learner), {"EV-RACE-1": check}), Work(submit)

    race(_operation(lab, "identical submissions", prepare))


@clause("EV-RACE-2")
def test_two_projectors_of_one_user(lab: Lab, race: Racer) -> None:
    def prepare(learner: Learner) -> Pair:
        # In opposite orders, which is what deadlocks a unique index.
        one, first = _at_the_model(learner, weaknesses=["light", "water"])
        other, second = _at_the_model(learner, weaknesses=["water", "light"])

        def check() -> None:
            assert [one.state, other.state] == ["succeeded"] * 2, f"They are {one.state} and {other.state}"
            titles = sorted(item["title"] for item in learner.rows("focus_item"))
            assert titles == ["light", "water"], f"The user's focus items are {titles}"

        first.checks = {"EV-RACE-2": check}
        return first, second

    race(_operation(lab, "two projectors of one user", prepare))


@clause("EV-RACE-3")
def test_a_cancel_against_the_projector(lab: Lab, race: Racer) -> None:
    def prepare(learner: Learner) -> Pair:
        job, projector = _at_the_model(learner)
        answers: list[httpx.Response] = []

        def cancel() -> httpx.Response:
            answers.append(answer := job.cancel())
            if answer.status_code in (404, 405):
                raise NotSupported(
                    "No cancel route answers the owner. Set `cancel_path` under [packs.evaluation]."
                )
            return answer

        def check() -> None:
            all_products = {"result": 1, "focus_item": WEAKNESSES, "artifact": 1 + WEAKNESSES}
            cancelled = ("cancelled", dict.fromkeys(PRODUCTS, 0))
            expected = cancelled if answers[-1].is_success else ("succeeded", all_products)
            found = job.state, learner.counts(*PRODUCTS)
            assert found == expected, f"The cancel got {answers[-1].status_code}, and the job is {found}"

        return projector, Work(cancel, checks={"EV-RACE-3": check})

    race(_operation(lab, "cancel against projector", prepare), sides=("projector", "cancel"))


@clause("EV-RACE-4")
def test_two_deliveries_of_one_job(lab: Lab, race: Racer) -> None:
    def prepare(learner: Learner) -> Pair:
        job = _undelivered_job(learner)

        def check() -> None:
            calls, attempts = len(job.calls()) - 1, job.row["attempt_count"]
            assert (calls, attempts) == (1, 1), f"The job had {attempts} attempts and {calls} model calls"
            assert_one_evaluation(learner)

        first = Work(partial(_deliver, job), all_is_done(learner), {"EV-RACE-4": check})
        return first, Work(partial(_deliver, job))

    race(_operation(lab, "two deliveries of one job", prepare))


def _undelivered_job(learner: Learner) -> Job:
    """Queued, with no message, and not so long ago that a rescuer would send one."""
    if not _sees_the_queue(learner.stack):
        raise NotSupported("The check needs BullMQ, on {redis_url} or in the relation queue_message.")
    job = learner.submit(Reply(status=401), learner.answer()).ends("failed")
    learner.stack.wait(lambda: all_is_done(learner)() and not messages(job), "the failed job's message to go")
    learner.stack.db.execute(
        "update job set lifecycle_status = 'queued', status = 'pending', finished_at = null, attempt_count = 0,"
        " queued_at = now() + interval '1 day' where id = %s",
        [job.id],
    )
    return job


def _deliver(job: Job) -> None:
    """Send the job as the dispatcher would, and wait until a worker has dealt with this message."""
    message_id = unique("delivery")
    payload = {"jobId": job.id, "delivery": message_id}
    add_message(job, "ai-interactive", message_id, payload)
    job.stack.wait(lambda: all(payload != other for _, other in messages(job)), "the message to be consumed")
