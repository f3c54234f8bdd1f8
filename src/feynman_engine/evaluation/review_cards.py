"""The subscriber to the completion event: a second, cheap model call that writes cards (M-AI-05 §12)."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import bindparam, exists, select
from sqlalchemy.dialects.postgresql import insert

from feynman_engine.db.connection import Database, persevere
from feynman_engine.db.ids import new_id
from feynman_engine.db.tables import job, review_card, review_card_receipt
from feynman_engine.evaluation.executor import as_job_failure
from feynman_engine.evaluation.prompts import CURRENT_VERSION, cards_prompt
from feynman_engine.evaluation.validation import validate_cards
from feynman_engine.jobs.definition import JobFailure
from feynman_engine.llm.gateway import Gateway
from feynman_engine.outbox.policy import Event, Outcome

CARD_ATTEMPTS = 3

INSERT_CARD = review_card.insert().values(
    status="active", interval_days=1, ease_factor=2.5, repetition_count=0, lapse_count=0, schedule_state="new"
)
_AWAITING_CARDS = select(job.c.target_id).where(
    job.c.id == bindparam("job_id"), ~exists().where(review_card_receipt.c.job_id == job.c.id)
)
_TAKE_RECEIPT = insert(review_card_receipt).on_conflict_do_nothing().returning(review_card_receipt.c.job_id)


async def write_cards(gateway: Gateway, event: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Rows for INSERT_CARD. Raises JobFailure."""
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
        reply = await gateway.generate(prompt, tier="cheap", user_id=event["userId"], job_id=event["jobId"])
        cards = validate_cards(reply, count)
    return [
        {
            "id": new_id(),
            "user_id": event["userId"],
            "front_text": card["frontText"],
            "back_text": card["backText"],
            "difficulty": card["difficulty"],
        }
        for card in cards
    ]


class CardSubscriber:
    """The event arrives at least once. A receipt in the cards' transaction makes its effect single (E13)."""

    def __init__(self, db: Database, gateway: Gateway, patience_seconds: float) -> None:
        self._db = db
        self._gateway = gateway
        self._patience = patience_seconds

    async def handle(self, events: Sequence[Event]) -> Outcome | None:
        [event] = events
        awaiting = (await self._db.execute(_AWAITING_CARDS, {"job_id": event.job_id})).first()
        if awaiting is None:
            return None
        try:
            cards = await write_cards(self._gateway, event.payload)
        except JobFailure as failure:
            return Outcome(f"{failure.code}: {failure}", permanent=not failure.retryable)
        rows = [{**card, "knowledge_item_id": awaiting.target_id} for card in cards]
        await persevere(lambda: self._store_once(event.job_id, rows), self._patience)
        return None

    async def _store_once(self, job_id: str, cards: Sequence[Mapping[str, Any]]) -> None:
        async with self._db.transaction() as tx:
            is_first = await tx.scalar(_TAKE_RECEIPT, {"job_id": job_id})
            if is_first and cards:
                await tx.execute(INSERT_CARD, cards)
