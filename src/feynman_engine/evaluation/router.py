"""Sends each submission to exactly one engine, and never to the other when that one fails (M-AI-05 §10)."""

from dataclasses import dataclass

import structlog

from feynman_engine.db.connection import DATABASE_ERRORS, Database
from feynman_engine.db.ids import new_id
from feynman_engine.db.statements import Record
from feynman_engine.db.tables import task_log
from feynman_engine.evaluation.definitions import LEGACY, UNIFIED
from feynman_engine.evaluation.knowledge import matching_item, named_item
from feynman_engine.evaluation.snapshot import build_snapshot, content_hash
from feynman_engine.evaluation.submission import Submission
from feynman_engine.jobs.creation import create_bare_job, create_job, job_with_key
from feynman_engine.jobs.queue import JobQueue, Message
from feynman_engine.metrics import SUBMISSIONS
from feynman_engine.settings import EngineMode, Settings

log = structlog.get_logger()

_LOG_TASK = task_log.insert().values(queue_name=LEGACY.queue, status="enqueued")


class KeyReused(Exception):
    """The submissionId was sent before with other content."""


@dataclass(frozen=True)
class Receipt:
    job: Record
    created: bool


class Router:
    def __init__(self, db: Database, queue: JobQueue, settings: Settings) -> None:
        self._db = db
        self._queue = queue
        self._settings = settings

    def is_unified(self, user_id: str) -> bool:
        mode = self._settings.feynman_engine_mode
        if mode is EngineMode.ALLOWLIST:
            return user_id in self._settings.feynman_unified_users
        return mode is EngineMode.UNIFIED

    async def submit(self, submission: Submission) -> Receipt:
        """Raises UnknownItem or KeyReused."""
        item = await named_item(self._db, submission)
        if self.is_unified(submission.user_id):
            receipt = await self._submit_unified(submission, item)
        else:
            receipt = await self._submit_legacy(submission)
        outcome = "created" if receipt.created else "repeated"
        SUBMISSIONS.labels(receipt.job.engine, outcome).inc()
        log.info("job_submitted", job_id=receipt.job.id, engine=receipt.job.engine, outcome=outcome)
        return receipt

    async def _submit_unified(self, submission: Submission, item: Record | None) -> Receipt:
        snapshot = build_snapshot(submission, item or await matching_item(self._db, submission))
        values = {
            **submission.job_columns(),
            "id": new_id(),
            "engine": EngineMode.UNIFIED.value,
            "job_type": UNIFIED.job_type,
            "queue_name": UNIFIED.queue,
            "input_schema_version": UNIFIED.input_schema_version,
            "trigger_type": "user_api",
            "target_type": "knowledge_item",
            "target_id": snapshot.get("knowledgeItemId"),
        }
        if job := await create_job(self._db, values, snapshot, content_hash(snapshot)):
            return Receipt(job, created=True)
        return _repeat_of(await self._first_job(submission), submission)

    async def _submit_legacy(self, submission: Submission) -> Receipt:
        """Three separate writes, and a new job for each repeat, as M-AI-05 §1 records."""
        job_id = new_id()
        payload = {
            "jobId": job_id,
            "userId": submission.user_id,
            "type": LEGACY.job_type,
            "knowledgeItemTitle": submission.title,
            "knowledgeItemContent": submission.content,
            "userExplanation": submission.explanation,
        }
        values = {
            **submission.job_columns(),
            "id": job_id,
            "engine": EngineMode.LEGACY.value,
            "job_type": LEGACY.job_type,
            "queue_name": UNIFIED.queue,  # recorded quirk: the row names a queue that the job never enters
            "input_schema_version": LEGACY.input_schema_version,
            "queue_payload": payload,
        }
        job = await create_bare_job(self._db, values)
        if job is None:
            first = await self._first_job(submission)
            repeat = _repeat_of(first, submission)
            if first.engine == EngineMode.UNIFIED:  # §15.3c: it must not enter Legacy as well
                return repeat
            job = await create_bare_job(self._db, {**values, "idempotency_key": None})
            assert job is not None  # a null key conflicts with nothing
        # The rescuer runs any committed job, so from here on an error would invite a second one.
        await self._queue.send_or_leave_to_rescuer(Message(job_id, LEGACY.job_type, payload=payload))
        try:
            await self._db.execute(_LOG_TASK, {"job_id": job_id})
        except DATABASE_ERRORS as error:
            log.warning("task_log_lost", job_id=job_id, exc_info=error)
        return Receipt(job, created=True)

    async def _first_job(self, submission: Submission) -> Record:
        return await job_with_key(self._db, submission.user_id, submission.idempotency_key)


def _repeat_of(job: Record, submission: Submission) -> Receipt:
    if job.request_hash != submission.request_hash:
        raise KeyReused
    return Receipt(job, created=False)
