"""A scripted OpenAI-compatible model that records its calls."""

import asyncio
import inspect
import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from aiohttp import web

from feynman_harness.channels.http.calls import MODEL, OutboundCall
from feynman_harness.channels.http.server import FakeServer, Gate, Scripts, hang_up, matches

KEEP_ALIVE_SECONDS = 0.1
USAGE = {
    "prompt_tokens": 120,
    "completion_tokens": 80,
    "total_tokens": 200,
    "prompt_cache_hit_tokens": 64,
    "prompt_cache_miss_tokens": 56,
    "completion_tokens_details": {"reasoning_tokens": 30},
}


@dataclass(frozen=True)
class Reply:
    """One answer of the provider. `content` is text or None as given; a mapping is sent as JSON text."""

    content: str | Mapping[str, Any] | None = None
    finish_reason: str | None = "stop"
    reasoning_content: str | None = None
    usage: Mapping[str, Any] | None = field(default_factory=lambda: USAGE)
    model: str | None = None
    """The model that the reply names; by default the one asked for."""
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    body: str | bytes | None = None
    """Sent in place of the completion or error object."""
    blank_lines: int = 0
    """Keep-alive lines before the body. Behind a gate they go on until it opens."""
    gate: Gate | None = None
    hang_up: bool = False

    def encode(self, asked_model: str) -> bytes:
        if self.body is not None:
            return self.body.encode() if isinstance(self.body, str) else self.body
        if self.status != 200:
            error = {"message": f"Scripted status {self.status}", "type": "scripted_error", "code": None}
            return json.dumps({"error": error}).encode()
        content = self.content
        if isinstance(content, Mapping):
            content = json.dumps(content, ensure_ascii=False)
        message = {"role": "assistant", "content": content}
        if self.reasoning_content is not None:
            message["reasoning_content"] = self.reasoning_content
        completion: dict[str, Any] = {
            "id": "chatcmpl-scripted",
            "object": "chat.completion",
            "created": 1_780_000_000,
            "model": self.model or asked_model,
            "choices": [{"index": 0, "message": message, "finish_reason": self.finish_reason}],
        }
        if self.usage is not None:
            completion["usage"] = self.usage
        return json.dumps(completion).encode()


@dataclass
class Call:
    path: str
    headers: Mapping[str, str]
    body: dict[str, Any]
    reply: Reply | None = None
    answered: bool = False
    aborted: bool = False
    """The caller hung up before the reply was complete."""

    @property
    def model(self) -> str:
        return str(self.body.get("model", ""))

    @cached_property
    def text(self) -> str:
        """All the messages' text, which is where scripts look for their token."""
        return "\n".join(str(message.get("content", "")) for message in self.body["messages"])


Responder = Callable[[Call], Reply | Awaitable[Reply]]
CallFilter = str | Callable[[Call], bool]


class ScriptedModel(FakeServer):
    def __init__(self, outbound: list[OutboundCall] | None = None) -> None:
        super().__init__(MODEL, outbound)
        self._scripts: Scripts[Call, Reply | Responder] = Scripts()
        self._calls: list[Call] = []

    def script(self, when: CallFilter, *replies: Reply | Responder) -> None:
        """Answer the calls that contain or satisfy `when`, in turn. The newest matching script wins."""
        self._scripts.add(when, replies)

    def calls(self, when: CallFilter = "") -> list[Call]:
        """In order of arrival. A call is recorded before it is answered."""
        return [call for call in list(self._calls) if matches(when, call)]

    def take_calls(self) -> list[Call]:
        """The calls so far, which are then forgotten, so that a long run does not grow."""
        taken = list(self._calls)
        del self._calls[: len(taken)]
        return taken

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.method != "POST" or request.path.removeprefix("/v1") != "/chat/completions":
            return _refusal(404, "The scripted model answers only POST [/v1]/chat/completions")
        try:
            call = Call(request.path, request.headers.copy(), await request.json())
            _ = call.text
        except (ValueError, KeyError, TypeError, AttributeError):
            return _refusal(400, "The body must be a JSON object with a list of messages")
        self._calls.append(call)
        answer = self._scripts.next_answer(call)
        if answer is None:
            return _refusal(400, "No scripted reply matches this call. Add one under [[model_replies]].")
        try:
            reply = answer if isinstance(answer, Reply) else answer(call)
            call.reply = await reply if inspect.isawaitable(reply) else reply
            response = await _send(request, call.reply, call.model)
        except (asyncio.CancelledError, ConnectionError):
            call.aborted = True
            raise asyncio.CancelledError from None
        call.answered = True
        return response


async def _send(request: web.BaseRequest, reply: Reply, asked_model: str) -> web.StreamResponse:
    headers = {"Content-Type": "application/json", **reply.headers}
    if not reply.blank_lines:
        if reply.gate:
            await reply.gate.opened()
        if reply.hang_up:
            return hang_up(request)
        return web.Response(status=reply.status, headers=headers, body=reply.encode(asked_model))
    response = web.StreamResponse(status=reply.status, headers=headers)
    await response.prepare(request)
    await response.write(b"\n" * reply.blank_lines)
    while reply.gate:
        try:
            await asyncio.wait_for(reply.gate.opened(), KEEP_ALIVE_SECONDS)
            break
        except TimeoutError:
            await response.write(b"\n")
    if reply.hang_up:
        hang_up(request)
    else:
        await response.write_eof(reply.encode(asked_model))
    return response


def _refusal(status: int, message: str) -> web.Response:
    return web.json_response({"error": {"message": message, "type": "invalid_request_error"}}, status=status)
