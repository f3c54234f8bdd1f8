"""What is sent to a model."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Prompt:
    key: str
    version: str
    system: str = field(repr=False)
    user: str = field(repr=False)  # the learner's words stay out of logs and tracebacks
