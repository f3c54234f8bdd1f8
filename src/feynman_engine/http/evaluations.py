"""Submitting an evaluation and following it (M-AI-05 §8.3, §14)."""

from typing import Annotated, Any

import structlog
from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import Select, bindparam, select
from starlette.exceptions import HTTPException

from feynman_engine.db.connection import Database
from feynman_engine.db.statements import Record
from feynman_engine.db.tables import analysis_result, job
from feynman_engine.evaluation.definitions import spellings
from feynman_engine.evaluation.knowledge import UnknownItem
from feynman_engine.evaluation.router import KeyReused, Router
from feynman_engine.evaluation.submission import Submission
from feynman_engine.http.bodies import Id, JobView, LegacyStatus, ReceiptView, ResultView, SubmissionBody
from feynman_engine.http.errors import documented, error_response
from feynman_engine.http.paging import Cursor, Limit, Page, read_page
from feynman_engine.http.rate_limit import RateLimit
from feynman_engine.http.signed_in import caller_of
from feynman_engine.jobs.queue import JobQueue, Message
from feynman_engine.jobs.states import State
from feynman_engine.jobs.store import cancel_if_unfinished, retry_if_failed
from feynman_engine.settings import EngineMode
from feynman_engine.text import is_storable

log = structlog.get_logger()

_row = job.c
_JOBS = select(
    _row.id.label("job_id"),
    _row.engine.label("engine_mode"),
    *_row[
        "user_id", "status", "lifecycle_status", "job_type", "attempt_count", "error_code", "error_message"
    ],
    *_row["created_at", "started_at", "finished_at"],
)
_JOB = _JOBS.where(_row.id == bindparam("job_id"))
_JOB_WITH_RESULT = _JOB.add_columns(
    select(analysis_result.c.raw_result)
    .where(analysis_result.c.job_id == _row.id, _row.lifecycle_status == State.SUCCEEDED.value)
    .scalar_subquery()
    .label("result")
)


def add_evaluation_routes(
    api: APIRouter, db: Database, queue: JobQueue, router: Router, rate: RateLimit
) -> None:
    async def find(
        request: Request, job_id: str, query: Select[Any] = _JOB, *, or_admin: bool = False
    ) -> Record:
        """Another user's job looks like one that does not exist (E1)."""
        caller = caller_of(request)
        found = (await db.execute(query, {"job_id": job_id})).first() if is_storable(job_id) else None
        if found is None or not (found.user_id == caller.user_id or (or_admin and caller.is_admin)):
            raise HTTPException(404, "No such job")
        return found

    @api.post(
        "/ai-analysis/feynman",
        status_code=201,
        response_model=ReceiptView,
        response_model_exclude_none=True,
        responses={
            200: {"model": ReceiptView, "description": "A repeat"},
            **documented(400, 404, 409, 413, 429),
        },
    )
    async def submit_explanation(body: SubmissionBody, request: Request, response: Response) -> Any:
        user_id = caller_of(request).user_id
        await rate.spend(user_id)
        try:
            receipt = await router.submit(_submission(user_id, body))
        except UnknownItem:
            raise HTTPException(404, "knowledgeItemId: no such knowledge item") from None
        except KeyReused:
            raise HTTPException(409, "submissionId: already used for other content") from None
        except Exception as error:
            log.error("job_not_created", exc_info=error)
            return error_response(
                500, "The job could not be created; send it again", errorCode="JOB_CREATION_FAILED"
            )
        if not receipt.created:
            response.status_code = 200
        return _receipt(receipt.job)

    @api.get("/ai-analysis", response_model=Page[JobView], responses=documented(400))
    async def list_jobs(
        request: Request,
        job_type: Annotated[
            Id | None, Query(alias="jobType", description="Either spelling matches both")
        ] = None,
        status: LegacyStatus | None = None,
        limit: Limit = 20,
        cursor: Cursor = None,
    ) -> Any:
        query = _JOBS
        if job_type:
            query = query.where(_row.job_type.in_(spellings(job_type)))
        if status:
            query = query.where(_row.status == status)
        return await read_page(db, query, job, caller_of(request).user_id, limit, cursor)

    @api.get("/ai-analysis/{job_id}/status", response_model=JobView, responses=documented(404))
    async def read_status(job_id: str, request: Request) -> Any:
        return await find(request, job_id)

    @api.get("/ai-analysis/{job_id}", response_model=ResultView, responses=documented(404))
    async def read_result(job_id: str, request: Request) -> Any:
        return await find(request, job_id, _JOB_WITH_RESULT)

    @api.post(
        "/ai-analysis/{job_id}/cancel", response_model=JobView, responses=documented(400, 404, 409, 413)
    )
    async def cancel_job(job_id: str, request: Request) -> Any:
        """For the owner or an admin. Cancelling twice is the same as once."""
        found = await find(request, job_id, or_admin=True)
        if await cancel_if_unfinished(db, job_id):
            log.info("job_cancelled", job_id=job_id, by_owner=found.user_id == caller_of(request).user_id)
            return await find(request, job_id, or_admin=True)
        found = await find(request, job_id, or_admin=True)
        if found.lifecycle_status != State.CANCELLED:
            raise HTTPException(409, "The job has already finished")
        return found

    @api.post(
        "/ai-analysis/{job_id}/retry", response_model=JobView, responses=documented(400, 404, 409, 413, 429)
    )
    async def retry_job(job_id: str, request: Request) -> Any:
        """For the owner or an admin: queues a failed or cancelled job again, with fresh attempts."""
        await find(request, job_id, or_admin=True)
        await rate.spend(caller_of(request).user_id)
        requeued = await retry_if_failed(db, job_id)
        if requeued is None:
            raise HTTPException(409, "Only a failed or cancelled job can be retried")
        log.info("job_retried", job_id=job_id)
        await queue.send_or_leave_to_rescuer(Message.after(requeued))
        return await find(request, job_id, or_admin=True)


def _submission(user_id: str, body: SubmissionBody) -> Submission:
    return Submission(
        user_id=user_id,
        title=body.knowledge_item_title,
        content=body.knowledge_item_content,
        explanation=body.user_explanation,
        session_id=body.session_id,
        answer_id=body.answer_id,
        knowledge_item_id=body.knowledge_item_id,
        given_id=body.submission_id,
    )


def _receipt(created: Record) -> dict[str, str]:
    """`queued` while it is, and then Legacy's word (E3). Only a unified job has the new fields (§14.2)."""
    status = "queued" if created.lifecycle_status == State.QUEUED else created.status
    receipt = {"job_id": created.id, "status": status}
    if created.engine == EngineMode.UNIFIED:
        receipt |= {"engine_mode": created.engine, "lifecycle_status": created.lifecycle_status}
    return receipt
