"""What both engines make of an output (M-AI-05 §4.2, §5, §11)."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy.dialects.postgresql import insert

from feynman_engine.db.tables import analysis_result
from feynman_engine.evaluation.output import Output
from feynman_engine.jobs.definition import Attempt

COMPLETED_EVENT = "ai.analysis.completed"

NEW_FOCUS_ITEM = {
    "reason": "",
    "suggestion": "",
    "priority": "normal",
    "status": "open",
    "source": "ai-analysis",
}

_result = insert(analysis_result)
UPSERT_RESULT = _result.on_conflict_do_update(
    index_elements=[analysis_result.c.job_id],  # never the id, which two jobs could share (E10)
    set_={
        name: _result.excluded[name]
        for name in ("summary", "mastery_score", "strengths", "weaknesses", "suggestions", "raw_result")
    },
).returning(analysis_result.c.id)


def result_columns(attempt: Attempt, output: Output) -> dict[str, Any]:
    return {
        "user_id": attempt.user_id,
        "job_id": attempt.id,
        "summary": output["summary"],
        "mastery_score": output["score"],
        "strengths": output["strengths"],
        "weaknesses": output["weaknesses"],
        "suggestions": output["suggestions"],
        "raw_result": output,
    }


def completion_event(attempt: Attempt, output: Output) -> dict[str, Any]:
    return {
        "userId": attempt.user_id,
        "jobId": attempt.id,
        "sessionId": attempt.session_id,
        "answerId": attempt.answer_id,
        "type": attempt.job_type,
        "score": output["score"],
        "analysis": output,
        "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
    }
