"""The bodies of requests and responses, and the limits of each field."""

from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from feynman_engine.evaluation.output import Output
from feynman_engine.http.auth import MAX_ID_LENGTH
from feynman_engine.jobs.states import State
from feynman_engine.text import is_storable, trim


def _usable(text: str) -> str:
    if not trim(text):
        raise ValueError("must not be blank")
    if not is_storable(text):
        raise ValueError("must not hold U+0000 or half of a surrogate pair")
    return text


def _at_most(characters: int) -> Any:
    return Field(min_length=1, max_length=characters, strict=True)


Id = Annotated[str, _at_most(MAX_ID_LENGTH), AfterValidator(_usable)]
Title = Annotated[str, _at_most(2_000), AfterValidator(_usable)]
Summary = Annotated[str, _at_most(5_000), AfterValidator(_usable)]
Explanation = Annotated[str, _at_most(100_000), AfterValidator(_usable)]
Content = Annotated[str, _at_most(300_000), AfterValidator(_usable)]

LegacyStatus = Literal["pending", "processing", "completed", "failed"]

_MIB = 1024 * 1024


class Body(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    max_bytes: ClassVar[int]
    """Room for every field at its limit, where each character is an escaped surrogate pair of 12 bytes."""


class View(BaseModel):
    """Built from a row, whose columns have the fields' names."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, from_attributes=True)


class SubmissionBody(Body):
    max_bytes = 5 * _MIB

    knowledge_item_title: Title
    knowledge_item_content: Content
    user_explanation: Explanation
    session_id: Id | None = None
    answer_id: Id | None = None
    knowledge_item_id: Id | None = Field(None, description="Absent: the caller's one item with this text")
    submission_id: Id | None = Field(None, description="Absent: derived from the other fields")


class ReceiptView(View):
    job_id: str
    status: Literal["queued", "processing", "completed", "failed"]
    engine_mode: Literal["unified"] | None = None
    lifecycle_status: State | None = None


class JobView(View):
    job_id: str
    status: LegacyStatus
    lifecycle_status: State
    job_type: str
    engine_mode: Literal["legacy", "unified"]
    attempt_count: int
    error_code: str | None
    error_message: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class ResultView(JobView):
    result: Output | None = Field(description="Null until the job is completed")


class FocusItemView(View):
    id: str
    title: str
    reason: str
    suggestion: str
    priority: str
    status: str
    source: str
    knowledge_base_id: str
    knowledge_item_id: str | None
    created_at: datetime


class ReviewCardView(View):
    id: str
    knowledge_item_id: str | None
    front_text: str
    back_text: str
    difficulty: str
    status: str
    interval_days: int
    ease_factor: float
    repetition_count: int
    lapse_count: int
    schedule_state: str
    next_review_at: datetime
    created_at: datetime


class MaterialBody(Body):
    title: Title
    summary: Summary
    content: Content | None = Field(None, description="Stored, and never sent to the model")


class KnowledgeItemBody(Body):
    max_bytes = 180 * _MIB

    knowledge_base_id: Id
    title: Title
    content: Content
    reference_materials: list[MaterialBody] = Field([], max_length=50)


class MaterialView(View):
    id: str
    title: str
    summary: str


class KnowledgeItemView(View):
    id: str
    knowledge_base_id: str
    title: str
    content: str
    reference_materials: list[MaterialView]
    created_at: datetime
