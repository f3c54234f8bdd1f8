"""A scripted model that records its calls. It speaks OpenAI's and Anthropic's APIs, streamed or not."""

import asyncio
import inspect
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from aiohttp import web

from feynman_harness.channels.http.calls import MODEL, OutboundCall
from feynman_harness.channels.http.dialects import chat, embeddings, messages, responses
from feynman_harness.channels.http.dialects.completion import Completion, Dialect, ToolCall, text_in
from feynman_harness.channels.http.server import FAULTS, Gate, Scripts, hang_up, matches, refusal
from feynman_harness.channels.http.upstream import Route, ScriptedUpstream
from feynman_harness.channels.step import Fault

DIALECTS: dict[str, Dialect] = {"/chat/completions": chat, "/responses": responses, "/messages": messages}
EMBEDDINGS = "/embeddings"
NO_REPLY = "No scripted reply matches a call to the model. Add one under [[model_replies]]."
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
    tool_calls: Sequence[ToolCall] = ()

    def content_type(self, call: "Call") -> str:
        is_streamed = call.is_streamed and self.body is None and self.status == 200
        return "text/event-stream" if is_streamed else "application/json"

    def encode(self, call: "Call") -> bytes:
        if self.body is not None:
            return self.body.encode() if isinstance(self.body, str) else self.body
        if self.status != 200:
            error = {"message": f"Scripted status {self.status}", "type": "scripted_error", "code": None}
            return json.dumps({"error": error}).encode()
        content = self.content
        if isinstance(content, Mapping):
            content = json.dumps(content, ensure_ascii=False)
        reason = "tool_calls" if self.tool_calls and self.finish_reason == "stop" else self.finish_reason
        completion = Completion(
            self.model or call.model, content, self.reasoning_content, self.tool_calls, reason, self.usage
        )
        dialect = DIALECTS[call.route]
        if call.is_streamed:
            return dialect.stream(completion, call.body).encode()
        return json.dumps(dialect.whole(completion)).encode()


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

    @property
    def route(self) -> str:
        return self.path.removeprefix("/v1")

    @property
    def is_streamed(self) -> bool:
        return self.body.get("stream") is True

    @cached_property
    def text(self) -> str:
        """All the messages' text, which is where scripts look for their token."""
        prompt = embeddings.prompt if self.route == EMBEDDINGS else DIALECTS[self.route].prompt
        return text_in(prompt(self.body))

    def follows(self, tool_calls: Sequence[ToolCall]) -> bool:
        """Whether the conversation already holds one of these calls, or its result."""
        return any(tool_call.id in json.dumps(self.body) for tool_call in tool_calls)


Responder = Callable[[Call], Reply | Awaitable[Reply]]
CallFilter = str | Callable[[Call], bool]


class ScriptedModel(ScriptedUpstream):
    """`routes` answer what is neither a completion nor an embedding, such as a list of models."""

    def __init__(self, outbound: list[OutboundCall] | None = None, routes: Sequence[Route] = ()) -> None:
        super().__init__(MODEL, outbound, routes)
        self._scripts: Scripts[Call, Reply | Responder] = Scripts()
        self._calls: list[Call] = []
        self.needs_replies = True
        """Whether a call that no script matches is a gap. A pack scripts only the calls that it judges."""

    def script(self, when: CallFilter, *replies: Reply | Responder) -> None:
        """Answer the calls that contain or satisfy `when`, in turn. The newest matching script wins."""
        self._scripts.add(when, replies)

    def script_by_prompt(self, when: str, reply: Reply) -> None:
        """As `script`, but a reply that calls tools steps aside once they are called, so that an agent's loop ends."""
        self.script(lambda call: when in call.text and not call.follows(reply.tool_calls), reply)

    def calls(self, when: CallFilter = "") -> list[Call]:
        """In order of arrival. A call is recorded before it is answered."""
        return [call for call in list(self._calls) if matches(when, call)]

    def take_calls(self) -> list[Call]:
        """The calls so far, which are then forgotten, so that a long run does not grow."""
        taken = list(self._calls)
        del self._calls[: len(taken)]
        return taken

    def faults_for(self, call: OutboundCall) -> tuple[Fault, ...]:
        try:
            is_streamed = Call(call.path, call.headers, json.loads(call.body)).is_streamed
        except (ValueError, AttributeError):
            is_streamed = False
        return (*FAULTS, Fault.CUT_STREAM) if is_streamed else FAULTS

    async def handle(self, request: web.BaseRequest, call: OutboundCall) -> web.StreamResponse:
        if request.method != "POST" or request.path.removeprefix("/v1") not in (*DIALECTS, EMBEDDINGS):
            return await super().handle(request, call)
        try:
            asked = Call(request.path, request.headers.copy(), json.loads(call.body))
            _ = asked.text
            is_embedding = asked.route == EMBEDDINGS
            vectors = Reply(body=json.dumps(embeddings.whole(asked.body))) if is_embedding else None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            return refusal(400, f"The body is not a request that {request.path} takes: {error!r}")
        self._calls.append(asked)
        answer = vectors or self._scripts.next_answer(asked)
        if answer is None:
            asked.answered = True
            return self.unscripted(400, NO_REPLY) if self.needs_replies else refusal(400, NO_REPLY)
        try:
            reply = answer if isinstance(answer, Reply) else answer(asked)
            asked.reply = await reply if inspect.isawaitable(reply) else reply
            response = await _send(request, asked.reply, asked)
        except (asyncio.CancelledError, ConnectionError):
            asked.aborted = True
            raise asyncio.CancelledError from None
        asked.answered = True
        return response


async def _send(request: web.BaseRequest, reply: Reply, call: Call) -> web.StreamResponse:
    headers = {"Content-Type": reply.content_type(call), **reply.headers}
    if not reply.blank_lines:
        if reply.gate:
            await reply.gate.opened()
        if reply.hang_up:
            return hang_up(request)
        return web.Response(status=reply.status, headers=headers, body=reply.encode(call))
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
        await response.write_eof(reply.encode(call))
    return response
