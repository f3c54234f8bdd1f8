"""Anthropic's Messages API."""

import json
from collections.abc import Iterator
from typing import Any

from feynman_harness.channels.http.dialects.completion import Completion, Json, named_events, pieces

STOP_REASONS = {
    "stop": "end_turn",
    "length": "max_tokens",
    "tool_calls": "tool_use",
    "content_filter": "refusal",
}


def prompt(request: Json) -> list[Any]:
    return [request.get("system"), *(message.get("content") for message in request["messages"])]


def whole(completion: Completion) -> Json:
    text = [] if completion.text is None else [{"type": "text", "text": completion.text}]
    tools = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        for call in completion.tool_calls
    ]
    return {
        "id": "msg_scripted",
        "type": "message",
        "role": "assistant",
        "model": completion.model,
        "content": [*text, *tools],
        "stop_reason": STOP_REASONS.get(completion.finish_reason or "", completion.finish_reason),
        "stop_sequence": None,
        "usage": completion.tokens,
    }


def stream(completion: Completion, request: Json) -> str:
    return named_events(_events(whole(completion)))


def _events(message: Json) -> Iterator[Json]:
    begun = {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 0}}
    yield {"type": "message_start", "message": message | begun}
    for index, block in enumerate(message["content"]):
        empty: Json
        if block["type"] == "text":
            empty = {"text": ""}
            deltas = [{"type": "text_delta", "text": piece} for piece in pieces(block["text"])]
        else:
            empty, text = {"input": {}}, json.dumps(block["input"])
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces(text)]
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": message["usage"]}
    yield {"type": "message_stop"}
