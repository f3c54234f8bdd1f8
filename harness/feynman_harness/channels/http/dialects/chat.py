"""OpenAI's Chat Completions, which DeepSeek and most other providers speak too."""

import json
from collections.abc import Iterator
from typing import Any

from feynman_harness.channels.http.dialects.completion import CREATED, Completion, Json, ToolCall, pieces


def prompt(request: Json) -> list[Any]:
    return [message.get("content") for message in request["messages"]]


def whole(completion: Completion) -> Json:
    message: Json = {"role": "assistant", "content": completion.text}
    if completion.reasoning is not None:
        message["reasoning_content"] = completion.reasoning
    if completion.tool_calls:
        message["tool_calls"] = [_tool_call(call, call.arguments_text) for call in completion.tool_calls]
    choice = {"index": 0, "message": message, "finish_reason": completion.finish_reason}
    return _envelope(completion, "chat.completion", [choice]) | _usage(completion)


def stream(completion: Completion, request: Json) -> str:
    def chunk(*choices: Json) -> Json:
        return _envelope(completion, "chat.completion.chunk", list(choices))

    chunks = [chunk({"index": 0, "delta": delta, "finish_reason": None}) for delta in _deltas(completion)]
    chunks.append(chunk({"index": 0, "delta": {}, "finish_reason": completion.finish_reason}))
    if (request.get("stream_options") or {}).get("include_usage"):
        chunks.append(chunk() | _usage(completion))
    return "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])


def _deltas(completion: Completion) -> Iterator[Json]:
    yield {"role": "assistant", "content": None if completion.text is None else ""}
    yield from ({"reasoning_content": piece} for piece in pieces(completion.reasoning or ""))
    yield from ({"content": piece} for piece in pieces(completion.text or ""))
    for index, call in enumerate(completion.tool_calls):
        yield {"tool_calls": [{"index": index, **_tool_call(call, "")}]}
        for piece in pieces(call.arguments_text):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def _tool_call(call: ToolCall, arguments: str) -> Json:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}


def _envelope(completion: Completion, kind: str, choices: list[Json]) -> Json:
    head = {"id": "chatcmpl-scripted", "object": kind, "created": CREATED}
    return {**head, "model": completion.model, "choices": choices}


def _usage(completion: Completion) -> Json:
    return {} if completion.usage is None else {"usage": completion.usage}
