"""The Legacy worker. It is the control of every comparison, so it keeps the faults that M-AI-05 records.

Its writes are separate, it swallows the failure of a focus item or a card, its completion event lives in
memory, and nothing is de-duplicated (§1, §5, §11.1, §12.1).
"""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import structlog

from feynman_engine.db.connection import Database
from feynman_engine.db.ids import new_id
from feynman_engine.db.tables import focus_item, review_card
from feynman_engine.evaluation.definitions import LEGACY, UNKNOWN_BASE
from feynman_engine.evaluation.executor import as_job_failure
from feynman_engine.evaluation.output import Output
from feynman_engine.evaluation.products import NEW_FOCUS_ITEM, UPSERT_RESULT, completion_event, result_columns
from feynman_engine.evaluation.prompts import evaluation_prompt
from feynman_engine.evaluation.review_cards import write_cards
from feynman_engine.evaluation.validation import validate_legacy_evaluation
from feynman_engine.jobs.definition import Attempt, JobFailure
from feynman_engine.jobs.store import hold_if_running, succeed_if_running
from feynman_engine.llm.gateway import Gateway

log = structlog.get_logger()

_INSERT_FOCUS_ITEM = focus_item.insert().values(**NEW_FOCUS_ITEM, knowledge_base_id=UNKNOWN_BASE)
_INSERT_CARD = review_card.insert()


class LegacyEvaluation:
    def __init__(self, db: Database, gateway: Gateway) -> None:
        self._db = db
        self._gateway = gateway
        self._subscribers: set[asyncio.Task[None]] = set()

    async def execute(self, attempt: Attempt) -> Output:
        payload = attempt.queue_payload
        if payload is None:
            raise JobFailure("missing_payload", "The job's input was not kept", retryable=False)
        with as_job_failure():
            prompt = evaluation_prompt(
                LEGACY.prompt_version,
                title=payload["knowledgeItemTitle"],
                content=payload["knowledgeItemContent"],
                explanation=payload["userExplanation"],
            )
            reply = await self._gateway.generate(
                prompt,
                tier="primary",
                user_id=attempt.user_id,
                job_id=attempt.id,
                attempt=attempt.attempt_count,
            )
            return validate_legacy_evaluation(reply)

    async def project(self, attempt: Attempt, output: Output) -> bool:
        async with self._db.transaction() as tx:
            if not await hold_if_running(tx, attempt):
                return False
            await tx.execute(UPSERT_RESULT, {"id": new_id(), **result_columns(attempt, output)})
        async with self._db.transaction() as tx:
            if not await succeed_if_running(tx, attempt, None, None):
                return False
        subscriber = asyncio.create_task(self._make_cards(completion_event(attempt, output)))
        self._subscribers.add(subscriber)
        subscriber.add_done_callback(self._subscribers.discard)
        for weakness in output["weaknesses"]:
            with _swallowed("focus_item_lost"):
                await self._db.execute(
                    _INSERT_FOCUS_ITEM, {"id": new_id(), "user_id": attempt.user_id, "title": weakness}
                )
        return True

    async def finish_cards(self, seconds: float) -> None:
        if subscribers := set(self._subscribers):
            await asyncio.wait(subscribers, timeout=seconds)
            for subscriber in subscribers:
                subscriber.cancel()
            await asyncio.wait(subscribers)

    async def _make_cards(self, event: Mapping[str, Any]) -> None:
        with _swallowed("review_cards_lost"):
            for card in await write_cards(self._gateway, event):
                await self._db.execute(_INSERT_CARD, card)


@contextmanager
def _swallowed(event: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log.warning(event, exc_info=error)
