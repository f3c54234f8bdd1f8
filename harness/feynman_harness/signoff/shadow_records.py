"""What a shadow run leaves in the report."""

from typing import Literal

from feynman_harness.signoff.record import Record


class ShadowRun(Record):
    kind: Literal["shadow"] = "shadow"
    old: str
    new: str
    cases: int
