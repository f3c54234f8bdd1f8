"""What the pack's sweeps and races share."""

import time
from collections.abc import Callable

from feynman_harness.api import Stack

from .client import FINISHED, PACK, Learner

WEAKNESSES = CARDS = 2
"""Of the default evaluation."""
LATE_CARDS_SECONDS = 1


def all_is_done(learner: Learner) -> Callable[[], bool]:
    """Whether the learner's jobs have ended and left nothing in the outbox or the queue."""
    db, ended_at = learner.stack.db, None
    sources = {"job": "select from job where user_id = %(user)s and lifecycle_status <> all(%(finished)s)"}
    mine = "select from {} join job on job.id = {} where user_id = %(user)s"
    if has_outbox := db.has("job_outbox", "finished"):
        sources["outbox"] = mine.format("job_outbox", "job_id") + " and not finished"
    if db.has("queue_message"):
        sources["queue"] = mine.format("queue_message", "payload ->> 'jobId'")
    unfinished = " union all ".join(sources.values())

    def is_done() -> bool:
        nonlocal ended_at
        if db.exists(unfinished, {"user": learner.user, "finished": list(FINISHED)}):
            return False
        if not makes_cards(learner) or len(learner.rows("review_card")) >= CARDS:
            return True
        if not learner.rows("result") or (has_outbox and len(learner.rows("job_outbox")) > 1):
            return True
        # An event that lives in memory leaves no sign of being lost.
        ended_at = ended_at or time.monotonic()
        return time.monotonic() > ended_at + LATE_CARDS_SECONDS

    return is_done


def makes_cards(learner: Learner) -> bool:
    return bool(learner.lab.option(PACK, "review_cards")) and learner.stack.db.has("review_card")


def assert_one_evaluation(learner: Learner) -> None:
    states = [job["lifecycle_status"] for job in learner.rows("job")]
    assert states == ["succeeded"], f"One submission must end as one job that succeeded, not as {states}"
    counts = learner.counts("result", "focus_item")
    assert counts == {"result": 1, "focus_item": WEAKNESSES}, f"One job with two weaknesses left {counts}"


def expire_leases(stack: Stack) -> None:
    if stack.db.has("job", "lease_expires_at"):
        stack.db.execute(
            "update job set lease_expires_at = now() - interval '1 day' where id in"
            " (select id from job where lease_expires_at > now() for update skip locked)"
        )
