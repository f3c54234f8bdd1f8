"""The one way to a model: routing, retries inside one deadline, and a usage record for every call (E16)."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Self, get_args

import httpx
import structlog

from feynman_engine.llm.errors import ModelError
from feynman_engine.llm.prompt import Prompt
from feynman_engine.llm.provider import Exchange, complete
from feynman_engine.llm.routing import Route, Tier, routes
from feynman_engine.llm.settings import LlmSettings
from feynman_engine.llm.usage import Usage

log = structlog.get_logger()

_CONNECT_SECONDS = 10  # a host that drops packets must leave time for the fallback
_RECORD_SECONDS = 30


@dataclass(frozen=True, slots=True)
class _Request:
    prompt: Prompt
    tier: Tier
    user_id: str
    job_id: str
    deadline: float


class Gateway:
    """Cancelling the task that awaits `generate` closes its connection, which aborts the call."""

    def __init__(
        self,
        settings: LlmSettings,
        record_usage: Callable[[Usage], Awaitable[None]],
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        self._settings = settings
        self._record_usage = record_usage
        self._slots = {tier: asyncio.Semaphore(settings.llm_concurrency) for tier in get_args(Tier)}
        self._recordings: set[asyncio.Task[None]] = set()
        # Keep-alive lines defeat a read timeout, so the deadline is the only clock on a reply.
        self._client = httpx.AsyncClient(
            transport=transport or _concurrent_transport(),
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await asyncio.gather(*self._recordings)
        await self._client.aclose()

    async def generate(
        self, prompt: Prompt, *, tier: Tier, user_id: str, job_id: str, attempt: int = 1
    ) -> str:
        """The model's raw answer. Retries alternate between the fallback and the preferred provider.

        So do the caller's attempts, since a provider that stalls uses up the whole deadline.
        """
        now = asyncio.get_running_loop().time
        request = _Request(prompt, tier, user_id, job_id, now() + self._settings.llm_deadline_seconds)
        choices = routes(self._settings, tier)[:: 1 if attempt % 2 else -1]
        free_at: dict[str, float] = {}  # one provider's Retry-After does not hold up the other
        retry = 0
        while True:
            route = choices[retry % 2]
            try:
                return await self._call(request, route)
            except ModelError as error:
                if not error.retryable or error.ends_attempt or retry == self._settings.llm_max_retries:
                    raise
                free_at[route.provider] = now() + min(
                    error.retry_after, self._settings.llm_max_backoff_seconds
                )
                retry += 1
                pause = self._backoff(retry) + max(0, free_at.get(choices[retry % 2].provider, 0) - now())
                if now() + pause >= request.deadline:
                    raise
            await asyncio.sleep(pause)

    def _backoff(self, retry: int) -> float:
        longest = min(
            self._settings.llm_backoff_seconds * 2.0 ** (retry - 1), self._settings.llm_max_backoff_seconds
        )
        return random.uniform(longest / 2, longest)

    async def _call(self, request: _Request, route: Route) -> str:
        try:
            key = route.read_key()
        except ValueError as error:  # the file may be in mid-rotation
            raise ModelError("model_no_key", str(error), retryable=True) from None
        exchange, outcome, started = Exchange(), "cancelled", None
        try:
            async with asyncio.timeout_at(request.deadline), self._slots[request.tier]:
                started = time.monotonic()
                limit = self._settings.llm_max_reply_bytes
                answer = await complete(
                    self._client, route, request.prompt, exchange, key=key, max_bytes=limit
                )
            outcome = "ok"
            return answer
        except TimeoutError:
            outcome = "model_timeout"
            message = f"the model gave no answer within {self._settings.llm_deadline_seconds:g} s"
            raise ModelError(outcome, message, retryable=True) from None
        except ModelError as error:
            outcome = error.code
            raise
        finally:
            if started is not None:
                await self._record(self._usage(request, route, exchange, outcome, time.monotonic() - started))

    def _usage(
        self, request: _Request, route: Route, exchange: Exchange, outcome: str, seconds: float
    ) -> Usage:
        model = exchange.model or route.model
        sent, received = exchange.tokens("prompt_tokens"), exchange.tokens("completion_tokens")
        cached = exchange.tokens("prompt_cache_hit_tokens")
        if cached is None:
            cached = exchange.tokens("prompt_tokens_details", "cached_tokens")  # OpenAI's name for it
        price = self._settings.llm_prices.get(model) or self._settings.llm_prices.get(route.model)
        cost = (
            None
            if price is None or sent is None or received is None
            else price.cost(sent, cached or 0, received)
        )
        return Usage(
            user_id=request.user_id,
            job_id=request.job_id,
            feature=request.prompt.key,
            prompt_version=request.prompt.version,
            tier=request.tier,
            provider=route.provider,
            model=model,
            outcome=outcome,
            http_status=exchange.status,
            latency_ms=round(seconds * 1000),
            prompt_tokens=sent,
            completion_tokens=received,
            cached_tokens=cached,
            reasoning_tokens=exchange.tokens("completion_tokens_details", "reasoning_tokens"),
            cost=cost,
        )

    async def _record(self, usage: Usage) -> None:
        """In a task of its own, so that cancelling the job cannot lose the record of a billed call."""
        recording = asyncio.create_task(self._record_or_log(usage))
        self._recordings.add(recording)
        recording.add_done_callback(self._recordings.discard)
        await asyncio.shield(recording)

    async def _record_or_log(self, usage: Usage) -> None:
        try:
            async with asyncio.timeout(_RECORD_SECONDS):
                await self._record_usage(usage)
        except Exception as error:  # failing the job here would pay for its answer a second time
            log.error(
                "usage_not_recorded", job_id=usage.job_id, usage=repr(usage), error=type(error).__name__
            )


def _concurrent_transport() -> httpx.AsyncBaseTransport:
    """httpx's own pool slows down with each open connection. aiohttp is slow to import, hence here."""
    from httpx_aiohttp import AiohttpTransport

    return AiohttpTransport(limits=httpx.Limits(max_connections=None, keepalive_expiry=15))
