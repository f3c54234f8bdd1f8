"""What every part of a report shares."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Status = Literal["passed", "failed", "waived", "inconclusive", "not_checked"]
Verdict = Literal["PASS", "CONDITIONAL_PASS", "FAIL", "INCONCLUSIVE"]
Harm = Literal[
    "lost",
    "partial",
    "doubled",
    "not serial",
    "rule",
    "blocking",
    "error",
    "",
    "status",
    "removed",
    "value",
    "order",
    "added",
]
"""What a finding costs, worst first. One that does not say ranks above every mere difference."""


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True)
