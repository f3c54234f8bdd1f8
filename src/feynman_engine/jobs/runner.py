"""Runs one attempt of a job: lock, execute, project, and settle a failure."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from time import monotonic

import structlog

from feynman_engine.db.connection import Database, persevere
from feynman_engine.jobs import store
from feynman_engine.jobs.definition import Attempt, Handler, JobFailure, Registry
from feynman_engine.jobs.queue import JobQueue, Message
from feynman_engine.llm.errors import ModelOutage
from feynman_engine.metrics import ATTEMPT_SECONDS
from feynman_engine.settings import WorkerSettings

log = structlog.get_logger()


@dataclass(slots=True)
class _Progress:
    renewed_at: float = field(default_factory=monotonic)
    execution: asyncio.Timeout | None = None

    def abort(self) -> None:
        """Only the execution can be aborted. A projection is left to its own guard."""
        if self.execution and not self.execution.expired():
            self.execution.reschedule(0)


class Runner:
    def __init__(
        self,
        db: Database,
        queue: JobQueue,
        registry: Registry,
        handlers: Mapping[str, Handler],
        settings: WorkerSettings,
    ) -> None:
        self._db = db
        self._queue = queue
        self._registry = registry
        self._handlers = handlers
        self._lease = settings.job_lease_seconds
        self._backoff = settings.job_backoff_seconds
        self._outage_limit = settings.outage_limit
        self._running: dict[Attempt, _Progress] = {}

    @property
    def job_ids(self) -> list[str]:
        return [attempt.id for attempt in self._running]

    async def run(self, job_id: str) -> None:
        """Never raises: whatever cannot be written now is the rescuer's to finish."""
        with structlog.contextvars.bound_contextvars(job_id=job_id):
            try:
                attempt = await persevere(
                    lambda: store.lock_if_queued(self._db, job_id, self._lease), self._lease
                )
                if attempt is not None:
                    await self._run_locked(attempt)
            except Exception as error:
                log.error("job_left_to_rescuer", exc_info=error)

    async def heartbeat(self) -> None:
        """Abort what was cancelled or taken over, and renew the other leases when a third has passed."""
        if not self._running:
            return
        for attempt in await store.no_longer_held(self._db, list(self._running)):
            if progress := self._running.get(attempt):
                progress.abort()
        now = monotonic()
        due = {key: value for key, value in self._running.items() if now - value.renewed_at > self._lease / 3}
        if due:
            await store.renew_if_running(self._db, due, self._lease)
            for progress in due.values():
                progress.renewed_at = now

    def abort_all(self) -> None:
        for progress in self._running.values():
            progress.abort()

    async def settle_failure(self, attempt: Attempt, failure: JobFailure, *, at_once: bool = False) -> str:
        """Queue the next attempt if there is one, or else fail the job. Returns the outcome."""
        if failure.code == ModelOutage.CODE and await persevere(
            lambda: store.postpone_if_running(self._db, attempt, failure, self._outage_limit), self._lease
        ):
            await self._queue.send_or_leave_to_rescuer(Message.after(attempt))
            return "postponed"
        if not failure.retryable or attempt.attempt_count >= self._registry[attempt.job_type].attempts:
            failed = await persevere(lambda: store.fail_if_running(self._db, attempt, failure), self._lease)
            return "failed" if failed else "superseded"
        wait = 0 if at_once else max(self._backoff * 2 ** (attempt.attempt_count - 1), failure.retry_after)
        if not await persevere(
            lambda: store.requeue_if_running(self._db, attempt, failure, wait), self._lease
        ):
            return "superseded"
        await self._queue.send_or_leave_to_rescuer(Message.after(attempt, wait))
        return "requeued"

    async def _run_locked(self, attempt: Attempt) -> None:
        started, code = monotonic(), None
        self._running[attempt] = progress = _Progress()
        try:
            outcome = await self._execute_and_project(attempt, progress)
        except JobFailure as failure:
            code, outcome = failure.code, await self.settle_failure(attempt, failure)
        except Exception as error:
            log.error("job_error", exc_info=error)
            unexpected = JobFailure("internal_error", "The job could not be completed")
            code, outcome = unexpected.code, await self.settle_failure(attempt, unexpected)
        finally:
            del self._running[attempt]
        seconds = monotonic() - started
        ATTEMPT_SECONDS.labels(attempt.job_type, outcome).observe(seconds)
        log.info(
            "job_attempt_ended",
            job_type=attempt.job_type,
            attempt=attempt.attempt_count,
            outcome=outcome,
            error_code=code,
            seconds=round(seconds, 3),
        )

    async def _execute_and_project(self, attempt: Attempt, progress: _Progress) -> str:
        handler = self._handlers[attempt.job_type]
        try:
            async with asyncio.timeout(None) as execution:
                progress.execution = execution
                output = await handler.execute(attempt)
        except TimeoutError:
            if not execution.expired():
                raise
            return await self._hand_back(attempt)
        finally:
            progress.execution = None
        return "succeeded" if await handler.project(attempt, output) else "superseded"

    async def _hand_back(self, attempt: Attempt) -> str:
        if not await store.hand_back_if_running(self._db, attempt):
            return "superseded"
        await self._queue.send_or_leave_to_rescuer(Message.after(attempt))
        return "handed_back"
