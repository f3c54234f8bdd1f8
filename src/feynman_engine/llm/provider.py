"""One call to an OpenAI-compatible chat-completions endpoint, and what its reply means."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from feynman_engine.llm.errors import ModelError, TokenLimitMisnamed
from feynman_engine.llm.prompt import Prompt
from feynman_engine.llm.routing import Route
from feynman_engine.text import storable, trim

_RETRYABLE_STATUSES = {408, 429}  # and every 5xx
_ADVICE = {401: ": check the API key", 402: ": the account has no balance", 404: ": check the base URL"}
_COMPLAINT_BYTES = 16 * 1024
_KNOWN_INTERRUPTIONS = ("tool_calls", "insufficient_system_resource", "aborted")


@dataclass(slots=True)
class Exchange:
    """What is known of a call so far. It outlives a failure, because a failed call is billed too."""

    status: int | None = None
    document: Any = None

    @property
    def model(self) -> str | None:
        name = _member(self.document, "model")
        return storable(name[:200]) if isinstance(name, str) and name else None

    def tokens(self, *path: str) -> int | None:
        count = _member(self.document, "usage", *path)
        return count if type(count) is int and 0 <= count < 2**31 else None


async def complete(
    client: httpx.AsyncClient, route: Route, prompt: Prompt, exchange: Exchange, *, key: str, max_bytes: int
) -> str:
    """The content of a finished completion. Anything else raises `ModelError`."""
    body = {
        "model": route.model,
        # The provider caches prefixes, so the fixed text goes first.
        "messages": [{"role": "system", "content": prompt.system}, {"role": "user", "content": prompt.user}],
        "response_format": {"type": "json_object"},
        "stream": False,
        **route.options,
    }
    # Without compression the limit on bytes read is also a limit on memory.
    headers = {"Authorization": f"Bearer {key}", "Accept-Encoding": "identity"}
    try:
        async with client.stream("POST", route.url, json=body, headers=headers) as response:
            exchange.status = response.status_code
            if response.status_code in (400, 422) and "max_tokens" in body:
                await _check_token_limit_name(response)
            if response.status_code != 200:
                raise _refusal(response)
            exchange.document = await _read_document(response, max_bytes)
    except ModelError:
        raise
    except (
        Exception
    ) as error:  # the transport lets some of aiohttp's errors through, with the request in them
        message = f"the call to the provider broke ({type(error).__name__})"
        raise ModelError("model_unreachable", message, retryable=True, unserved=True) from None
    return _answer(exchange.document)


async def _check_token_limit_name(response: httpx.Response) -> None:
    """No name suits all: OpenAI's newer models refuse the old one, and other hosts know only that."""
    complaint = b""
    async for chunk in response.aiter_bytes():
        complaint += chunk.lower()
        if len(complaint) > _COMPLAINT_BYTES:
            break
    if b"max_completion_tokens" in complaint or (b"max_tokens" in complaint and b"support" in complaint):
        raise TokenLimitMisnamed


def _refusal(response: httpx.Response) -> ModelError:
    status = response.status_code
    message = f"the provider answered HTTP {status}{_ADVICE.get(status, '')}"
    if status >= 500 or status in _RETRYABLE_STATUSES:
        wait = _retry_after(response.headers.get("Retry-After", ""))
        return ModelError("model_unavailable", message, retryable=True, retry_after=wait, unserved=True)
    return ModelError("model_refused", message, retryable=False)


def _retry_after(header: str) -> float:
    """Seconds to wait, from either form of the header; 0 when it says nothing usable."""
    try:
        return max(0.0, float(header))
    except ValueError:
        try:
            return max(0.0, (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds())
        except (ValueError, TypeError, OverflowError):
            return 0.0


async def _read_document(response: httpx.Response, max_bytes: int) -> Any:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > max_bytes:
            raise ModelError("model_reply_too_large", f"the reply is over {max_bytes} bytes", retryable=True)
    try:
        return json.loads(body.decode(errors="replace"))  # keep-alive blank lines are JSON's whitespace
    except (ValueError, RecursionError):
        raise ModelError(
            "model_no_answer", "the provider answered 200 with no JSON", retryable=True, unserved=True
        ) from None


def _answer(document: Any) -> str:
    choices = _member(document, "choices")
    if not isinstance(choices, list) or not choices:
        raise ModelError(
            "model_no_answer", "the provider answered 200 with no completion", retryable=True, unserved=True
        )
    reason = _member(choices[0], "finish_reason")
    if reason == "content_filter":
        raise ModelError("model_content_filter", "the provider's content filter stopped it", retryable=False)
    if reason == "length":
        message = "the answer was cut off at LLM_MAX_TOKENS"
        raise ModelError("model_cut_off", message, retryable=True, ends_attempt=True)
    if reason != "stop":
        shown = reason if reason in _KNOWN_INTERRUPTIONS else "unknown"
        message, is_overloaded = (
            f"the model did not finish ({shown})",
            shown == "insufficient_system_resource",
        )
        raise ModelError("model_unfinished", message, retryable=True, unserved=is_overloaded)
    content = _member(choices[0], "message", "content")
    if not isinstance(content, str) or not trim(content):
        raise ModelError("model_no_answer", "the model's answer is blank", retryable=True)
    return content


def _member(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
