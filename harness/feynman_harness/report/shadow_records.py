"""What a shadow run leaves in the report."""

from typing import Literal

from feynman_harness.report.record import Record


class ShadowExample(Record):
    """The smallest case that shows a cause. Values are JSON text, and None where a side has nothing."""

    source: str
    request: str
    old: str | None
    new: str | None


class ShadowCause(Record):
    outcome: Literal["different", "unstable"]
    """`unstable`: two runs of the old variant disagree there as well."""
    where: list[str]
    change: str
    summary: str
    cases: int
    example: ShadowExample
    finding: str | None = None


class ShadowExpectation(Record):
    clause: str
    where: list[str]
    reason: str
    cases: int
    required: bool
    example: ShadowExample | None = None


class ShadowNoise(Record):
    where: str
    treatment: str
    count: int


class ShadowSkip(Record):
    reason: str
    count: int


class ShadowRun(Record):
    kind: Literal["shadow"] = "shadow"
    old: str
    new: str
    traffic: str
    cases: int
    same: int
    expected: int
    different: int
    compared: dict[str, int] = {}
    """How many rows, model calls and callbacks the old variant produced."""
    causes: list[ShadowCause] = []
    expectations: list[ShadowExpectation] = []
    noise: list[ShadowNoise] = []
    skipped: list[ShadowSkip] = []
