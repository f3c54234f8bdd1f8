"""OpenAI's Responses API."""

from collections.abc import Iterator
from typing import Any

from feynman_harness.channels.http.dialects.completion import CREATED, Completion, Json, named_events, pieces

INCOMPLETE_BECAUSE = {"length": "max_output_tokens", "content_filter": "content_filter"}


def prompt(request: Json) -> list[Any]:
    return [request.get("instructions"), request["input"]]


def whole(completion: Completion) -> Json:
    reason = INCOMPLETE_BECAUSE.get(completion.finish_reason or "")
    usage = {
        **completion.tokens,
        "total_tokens": sum(completion.tokens.values()),
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    return {
        "id": "resp_scripted",
        "object": "response",
        "created_at": CREATED,
        "model": completion.model,
        "status": "incomplete" if reason else "completed",
        "incomplete_details": {"reason": reason} if reason else None,
        "error": None,
        "output": list(_items(completion)),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": usage,
    }


def stream(completion: Completion, request: Json) -> str:
    events = _events(whole(completion))
    return named_events(
        {"type": f"response.{kind}", "sequence_number": number, **fields}
        for number, (kind, fields) in enumerate(events)
    )


def _items(completion: Completion) -> Iterator[Json]:
    if completion.text is not None:
        content = [{"type": "output_text", "text": completion.text, "annotations": []}]
        message = {"role": "assistant", "content": content}
        yield {"type": "message", "id": "msg_scripted", "status": "completed", **message}
    for call in completion.tool_calls:
        function = {"call_id": call.id, "name": call.name, "arguments": call.arguments_text}
        yield {"type": "function_call", "id": f"fc_{call.id}", "status": "completed", **function}


def _events(response: Json) -> Iterator[tuple[str, Json]]:
    begun: Json = response | {
        "status": "in_progress",
        "incomplete_details": None,
        "output": [],
        "usage": None,
    }
    yield "created", {"response": begun}
    for index, item in enumerate(response["output"]):
        is_message = item["type"] == "message"
        empty: Json = {"content": []} if is_message else {"arguments": ""}
        yield "output_item.added", {"output_index": index, "item": item | empty | {"status": "in_progress"}}
        for kind, fields in _text_events(item["content"][0]) if is_message else _argument_events(item):
            yield kind, {"item_id": item["id"], "output_index": index, **fields}
        yield "output_item.done", {"output_index": index, "item": item}
    yield response["status"], {"response": response}


def _text_events(part: Json) -> Iterator[tuple[str, Json]]:
    yield "content_part.added", {"content_index": 0, "part": part | {"text": ""}}
    for piece in pieces(part["text"]):
        yield "output_text.delta", {"content_index": 0, "delta": piece, "logprobs": []}
    yield "output_text.done", {"content_index": 0, "text": part["text"], "logprobs": []}
    yield "content_part.done", {"content_index": 0, "part": part}


def _argument_events(item: Json) -> Iterator[tuple[str, Json]]:
    for piece in pieces(item["arguments"]):
        yield "function_call_arguments.delta", {"delta": piece}
    yield "function_call_arguments.done", {"name": item["name"], "arguments": item["arguments"]}
