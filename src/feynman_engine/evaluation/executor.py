"""The unified job: ask the model about the snapshot, validate the answer, project it (M-AI-05 §2)."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from feynman_engine.db.connection import Database, persevere
from feynman_engine.evaluation.output import InvalidOutput, Output
from feynman_engine.evaluation.projector import project
from feynman_engine.evaluation.prompts import UnknownPrompt, evaluation_prompt
from feynman_engine.evaluation.validation import validate_evaluation
from feynman_engine.jobs.definition import Attempt, JobFailure
from feynman_engine.llm.errors import ModelError
from feynman_engine.llm.gateway import Gateway


class UnifiedEvaluation:
    def __init__(self, db: Database, gateway: Gateway, patience_seconds: float) -> None:
        self._db = db
        self._gateway = gateway
        self._patience = patience_seconds

    async def execute(self, attempt: Attempt) -> Output:
        snapshot = _snapshot_of(attempt)
        with as_job_failure():
            prompt = evaluation_prompt(
                snapshot["promptVersion"],
                title=snapshot["knowledgeItemTitle"],
                content=snapshot["knowledgeItemContent"],
                explanation=snapshot["userExplanation"],
                references=snapshot["referenceMaterials"],
            )
            reply = await self._gateway.generate(
                prompt,
                tier=snapshot["modelTier"],
                user_id=attempt.user_id,
                job_id=attempt.id,
                attempt=attempt.attempt_count,
            )
            return validate_evaluation(reply)

    async def project(self, attempt: Attempt, output: Output) -> bool:
        """The answer is paid for, so it outlasts a short outage."""
        return await persevere(
            lambda: project(self._db, attempt, _snapshot_of(attempt), output), self._patience
        )


@contextmanager
def as_job_failure() -> Iterator[None]:
    """Which failures deserve another attempt (E16)."""
    try:
        yield
    except ModelError as error:
        raise JobFailure(
            error.code, str(error), retryable=error.retryable, retry_after=error.retry_after
        ) from None
    except InvalidOutput as error:
        raise JobFailure(error.code, str(error)) from None
    except UnknownPrompt:
        raise JobFailure(
            "unknown_prompt", "This engine lacks the job's prompt version", retryable=False
        ) from None


def _snapshot_of(attempt: Attempt) -> Mapping[str, Any]:
    if attempt.snapshot is None:
        raise JobFailure("missing_snapshot", "The job has no snapshot", retryable=False)
    return attempt.snapshot
