"""What a learner sent, and the key that recognises it when it is sent again (M-AI-05 §7, E2)."""

from dataclasses import dataclass
from functools import cached_property

from feynman_engine.canonical import canonical_hash
from feynman_engine.text import trim

_KEY_VERSION = 1


@dataclass(frozen=True)
class Submission:
    user_id: str
    title: str
    content: str
    explanation: str
    session_id: str | None = None
    answer_id: str | None = None
    knowledge_item_id: str | None = None
    given_id: str | None = None

    @cached_property
    def request_hash(self) -> str:
        """Of the request alone. The matched item is left out, as it can change between two tries."""
        return canonical_hash(
            [
                _KEY_VERSION,
                self.user_id,
                self.session_id,
                self.answer_id,
                self.knowledge_item_id,
                self.title,
                self.content,
                self.explanation,
            ]
        )

    @property
    def id(self) -> str:
        return self.request_hash if self.given_id is None else trim(self.given_id)

    @property
    def idempotency_key(self) -> str:
        return f"feynman:{self.id}"

    def job_columns(self) -> dict[str, str | None]:
        """Both engines record these, so a repeat is recognised across a switch (E6)."""
        return {
            "user_id": self.user_id,
            "idempotency_key": self.idempotency_key,
            "request_hash": self.request_hash,
            "session_id": self.session_id,
            "answer_id": self.answer_id,
        }
