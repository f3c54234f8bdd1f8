"""What the model says, apart from how a provider words it."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

Json = dict[str, Any]

CREATED = 1_780_000_000
PIECES = 4


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict)

    @property
    def arguments_text(self) -> str:
        return json.dumps(self.arguments, ensure_ascii=False)

    @property
    def id(self) -> str:
        return "call_" + hashlib.sha256(f"{self.name} {self.arguments_text}".encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Completion:
    """`finish_reason` and `usage` are in the terms of Chat Completions."""

    model: str
    text: str | None
    reasoning: str | None
    tool_calls: Sequence[ToolCall]
    finish_reason: str | None
    usage: Mapping[str, Any] | None

    @property
    def tokens(self) -> dict[str, int]:
        usage = self.usage or {}
        return {
            "input_tokens": usage.get("prompt_tokens", 0),
            "output_tokens": usage.get("completion_tokens", 0),
        }


class Dialect(Protocol):
    def prompt(self, request: Json) -> list[Any]:
        """The parts of the request that the model would read."""

    def whole(self, completion: Completion) -> Json: ...

    def stream(self, completion: Completion, request: Json) -> str:
        """The answer as server-sent events."""


def text_in(part: Any) -> str:
    """The text of a message, a content block or a tool's result, or of a list of them."""
    if isinstance(part, list):
        return "\n".join(map(text_in, part))
    if isinstance(part, dict):
        return text_in(part.get("content") or part.get("text") or part.get("output"))
    return "" if part is None else str(part)


def pieces(text: str) -> list[str]:
    """Several, so that a client that keeps only one of them, or stops half-way, has the wrong text."""
    return re.findall(f".{{1,{len(text) // PIECES + 1}}}", text, re.DOTALL)


def named_events(events: Iterable[Json]) -> str:
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
