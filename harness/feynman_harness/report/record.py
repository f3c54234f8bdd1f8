"""What every part of a report shares."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Status = Literal["passed", "failed", "waived", "inconclusive", "not_checked"]
Verdict = Literal["PASS", "CONDITIONAL_PASS", "FAIL", "INCONCLUSIVE"]


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True)
