"""The bill: a row for every model call."""

from dataclasses import asdict
from uuid import uuid4

from sqlalchemy.dialects.postgresql import insert

from feynman_engine.db.connection import Database, persevere
from feynman_engine.db.tables import usage_log
from feynman_engine.llm.usage import Usage
from feynman_engine.metrics import MODEL_CALLS, MODEL_TOKENS

_INSERT_USAGE = insert(usage_log).on_conflict_do_nothing()


class UsageLog:
    def __init__(self, db: Database, patience_seconds: float) -> None:
        self._db = db
        self._patience = patience_seconds

    async def record(self, usage: Usage) -> None:
        """Outside the projector's transaction: a call is billed even when its answer is rolled back (E16)."""
        MODEL_CALLS.labels(usage.tier, usage.outcome).inc()
        MODEL_TOKENS.labels(usage.tier, "prompt").inc(usage.prompt_tokens or 0)
        MODEL_TOKENS.labels(usage.tier, "completion").inc(usage.completion_tokens or 0)
        row = {"id": uuid4(), **asdict(usage)}
        await persevere(lambda: self._db.execute(_INSERT_USAGE, row), self._patience)
