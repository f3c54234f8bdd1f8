"""The subscriber to the completion event: a second, cheap model call that writes cards (M-AI-05 §12)."""

from collections.abc import Mapping, Sequence
from typing import Any

import structlog
from sqlalchemy import bindparam, exists, func, select, text
from sqlalchemy.dialects.postgresql import JSONB

from feynman_engine.db.connection import Database, persevere
from feynman_engine.db.ids import new_id
from feynman_engine.db.tables import outbox_event, review_card_receipt
from feynman_engine.evaluation.executor import as_job_failure
from feynman_engine.evaluation.output import InvalidOutput
from feynman_engine.evaluation.products import COMPLETED_EVENT
from feynman_engine.evaluation.prompts import CURRENT_VERSION, cards_prompt
from feynman_engine.evaluation.validation import validate_cards
from feynman_engine.jobs.definition import JobFailure
from feynman_engine.llm.gateway import Gateway
from feynman_engine.outbox.columns import Status, wake_relays
from feynman_engine.outbox.policy import Event, Outcome

log = structlog.get_logger()

CARD_ATTEMPTS = 35  # they outlast a provider's outage of a day
_PAID_ATTEMPTS = 3
_PAID_FAILURES = (InvalidOutput.code, "model_cut_off")

_NEW_CARD = {
    "status": "active",
    "interval_days": 1,
    "ease_factor": 2.5,
    "repetition_count": 0,
    "lapse_count": 0,
    "schedule_state": "new",
}

_HAS_RECEIPT = select(exists().where(review_card_receipt.c.job_id == bindparam("job_id")))
# One statement, so the receipt and the cards commit together. Without a new receipt the join is empty.
_STORE_ONCE = text("""
WITH receipt AS (
    INSERT INTO review_card_receipt (job_id) VALUES (:job_id) ON CONFLICT DO NOTHING RETURNING job_id
)
INSERT INTO review_card (
    id, user_id, knowledge_item_id, front_text, back_text, difficulty,
    status, interval_days, ease_factor, repetition_count, lapse_count, schedule_state, created_at
)
SELECT card.id, card.user_id, job.target_id, front_text, back_text, difficulty,
    card.status, interval_days, ease_factor, repetition_count, lapse_count, schedule_state,
    now() + ordinality * interval '1 microsecond'
FROM receipt
JOIN ai_job AS job ON job.id = receipt.job_id
CROSS JOIN jsonb_populate_recordset(NULL::review_card, :cards) WITH ORDINALITY AS card
""").bindparams(bindparam("cards", type_=JSONB))


async def write_cards(gateway: Gateway, event: Mapping[str, Any], attempt: int = 1) -> list[dict[str, Any]]:
    """Rows of review_card, not yet stored. Raises JobFailure."""
    analysis = event["analysis"]
    strengths, weaknesses = analysis["strengths"], analysis["weaknesses"]
    if not strengths and not weaknesses:
        return []
    count = min(3, max(1, len(weaknesses)))
    with as_job_failure():
        prompt = cards_prompt(
            CURRENT_VERSION,
            summary=analysis["summary"],
            strengths=strengths,
            weaknesses=weaknesses,
            count=count,
        )
        reply = await gateway.generate(
            prompt, tier="cheap", user_id=event["userId"], job_id=event["jobId"], attempt=attempt
        )
        cards = validate_cards(reply, count)
    return [
        {
            **_NEW_CARD,
            "id": new_id(),
            "user_id": event["userId"],
            "front_text": card["frontText"],
            "back_text": card["backText"],
            "difficulty": card["difficulty"],
        }
        for card in cards
    ]


async def store_cards_once(db: Database, job_id: str, cards: Sequence[Mapping[str, Any]]) -> None:
    await db.execute(_STORE_ONCE, {"job_id": job_id, "cards": cards})


async def retry_abandoned(db: Database) -> int:
    """Queue each completion event that was given up on, with fresh attempts. Returns how many."""
    event = outbox_event.c
    requeue = (
        outbox_event.update()
        .where(event.event_type == COMPLETED_EVENT, event.status == Status.DEAD_LETTER.sql)
        .values(status=Status.PENDING.sql, attempt_count=0, next_attempt_at=func.now(), updated_at=func.now())
        .returning(wake_relays(event.event_type))
    )
    return (await db.execute(requeue)).rowcount


async def _has_receipt(db: Database, job_id: str) -> bool:
    return bool((await db.execute(_HAS_RECEIPT, {"job_id": job_id})).scalar())


class CardSubscriber:
    """The event arrives at least once. A receipt in the cards' transaction makes its effect single (E13)."""

    def __init__(self, db: Database, gateway: Gateway, patience_seconds: float) -> None:
        self._db = db
        self._gateway = gateway
        self._patience = patience_seconds

    async def handle(self, events: Sequence[Event]) -> Outcome | None:
        [event] = events
        if event.attempt_count > 1 and await _has_receipt(self._db, event.job_id):
            return None  # only saves a model call
        try:
            cards = await write_cards(self._gateway, event.payload, event.attempt_count)
        except JobFailure as failure:
            log.warning("review_cards_failed", job_id=event.job_id, error_code=failure.code)
            # Twice running, since the earlier attempts may all have gone to an outage.
            is_paid_again = failure.code in _PAID_FAILURES and (event.last_error or "").startswith(
                _PAID_FAILURES
            )
            is_futile = is_paid_again and event.attempt_count >= _PAID_ATTEMPTS
            return Outcome(
                f"{failure.code}: {failure}",
                permanent=is_futile or not failure.retryable,
                retry_after=failure.retry_after,
            )
        await persevere(lambda: store_cards_once(self._db, event.job_id, cards), self._patience)
        return None
