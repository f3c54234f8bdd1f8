"""The frozen input of a unified job (M-AI-05 §3)."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from feynman_engine.canonical import canonical_hash
from feynman_engine.evaluation.definitions import UNIFIED, UNKNOWN_BASE
from feynman_engine.evaluation.submission import Submission

if TYPE_CHECKING:
    from feynman_engine.db.statements import Record


def build_snapshot(submission: Submission, item: "Record | None") -> dict[str, Any]:
    """The fields of §3.1 and no others: this list is the redaction (E19)."""
    snapshot = {
        "userId": submission.user_id,
        "knowledgeItemId": item.id if item else None,
        "knowledgeItemTitle": submission.title,
        "knowledgeItemContent": submission.content,
        "userExplanation": submission.explanation,
        "referenceMaterials": item.reference_materials if item else [],
        "knowledgeBaseId": item.knowledge_base_id if item else UNKNOWN_BASE,
        "submissionId": submission.id,
        "promptKey": UNIFIED.prompt_key,
        "promptVersion": UNIFIED.prompt_version,
        "modelTier": UNIFIED.model_tier,
        "inputSchemaVersion": UNIFIED.input_schema_version,
        "outputSchemaVersion": UNIFIED.output_schema_version,
        "createdAt": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
    }
    return {name: value for name, value in snapshot.items() if value is not None}


def content_hash(snapshot: Mapping[str, Any]) -> str:
    """Hex SHA-256 of the canonical text of §3.4. `createdAt` is left out, so equal input hashes equal."""
    return canonical_hash({name: value for name, value in snapshot.items() if name != "createdAt"})
