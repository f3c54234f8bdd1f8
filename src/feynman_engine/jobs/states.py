"""A job's states, and Legacy's word for each (M-AI-05 §8)."""

from enum import StrEnum


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


LEGACY_STATUS = {
    State.QUEUED: "pending",
    State.RUNNING: "processing",
    State.SUCCEEDED: "completed",
    State.FAILED: "failed",
    State.CANCELLED: "failed",
}


def state_columns(state: State) -> dict[str, str]:
    """Both engines always write both columns, so either can read the other's jobs."""
    return {"lifecycle_status": state.value, "status": LEGACY_STATUS[state]}
