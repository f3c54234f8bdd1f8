"""The two kinds of evaluation job (M-AI-05 §9)."""

from dataclasses import dataclass

from feynman_engine.evaluation.prompts import CURRENT_VERSION, EVALUATION_KEY
from feynman_engine.jobs.definition import Definition, Registry


@dataclass(frozen=True)
class EvaluationDefinition(Definition):
    input_schema_version: str
    output_schema_version: str = "1.0.0"
    prompt_key: str = EVALUATION_KEY
    prompt_version: str = CURRENT_VERSION
    model_tier: str = "primary"


UNIFIED = EvaluationDefinition(
    "feynman_evaluation", "ai-interactive", attempts=3, input_schema_version="1.0.0"
)
LEGACY = EvaluationDefinition(
    "feynman-evaluation", "ai-analysis", attempts=3, input_schema_version="legacy-v1"
)

REGISTRY: Registry = {definition.job_type: definition for definition in (UNIFIED, LEGACY)}

UNKNOWN_BASE = "unknown"


def spellings(job_type: str) -> list[str]:
    """History is never rewritten, so a query for either spelling matches both."""
    return list(REGISTRY) if job_type in REGISTRY else [job_type]
