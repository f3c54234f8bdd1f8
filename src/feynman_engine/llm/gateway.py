"""The one way to a model: routing, retries inside one deadline, and a usage record for every call (E16)."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Self, get_args

import httpx
import structlog

from feynman_engine.llm.errors import ModelError, ModelOutage, TokenLimitMisnamed
from feynman_engine.llm.outage import Holds, OutageWatch
from feynman_engine.llm.prompt import Prompt
from feynman_engine.llm.provider import Exchange, complete
from feynman_engine.llm.routing import Route, Tier, routes
from feynman_engine.llm.settings import LlmSettings
from feynman_engine.llm.usage import Usage

log = structlog.get_logger()

_CONNECT_SECONDS = 10  # a host that drops packets must leave time for the fallback
_RECORD_SECONDS = 30
_SHORTEST_PROBE_SECONDS = 5  # under a tight deadline, a slow provider is not yet an absent one
_MOST_DOUBLINGS = 60  # hours of probes would overflow a float

PROBE = Prompt("provider-probe", "1.0.0", 'Answer with this json and nothing else: {"ok": true}', "Ready?")


@dataclass(frozen=True, slots=True)
class _Request:
    prompt: Prompt
    tier: Tier
    user_id: str
    job_id: str | None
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
        self._want_max_completion_tokens: set[tuple[str, str]] = set()
        self.outages = {
            tier: OutageWatch(tier, routes(settings, tier), partial(self._probe, tier), self._backoff)
            for tier in get_args(Tier)
        }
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
        for watch in self.outages.values():
            await watch.aclose()
        await asyncio.gather(*self._recordings)
        await self._client.aclose()

    async def generate(
        self, prompt: Prompt, *, tier: Tier, user_id: str, job_id: str, attempt: int = 1
    ) -> str:
        """The model's raw answer. Retries alternate between the fallback and the preferred provider.

        So do the caller's attempts, since a provider that stalls uses up the whole deadline. Raises
        `ModelOutage` if the provider is down for all, and else the last call's `ModelError`.
        """
        now, watch = asyncio.get_running_loop().time, self.outages[tier]
        if watch.held_seconds:
            raise ModelOutage(watch.held_seconds)
        request = _Request(prompt, tier, user_id, job_id, now() + self._settings.llm_deadline_seconds)
        choices = routes(self._settings, tier)[:: 1 if attempt % 2 else -1]
        route, holds, retry, has_probed = choices[0], Holds(choices), 0, False
        longest_hold = self._settings.llm_max_backoff_seconds
        while True:
            try:
                return await self._call(request, route)
            except ModelError as error:
                if not error.retryable or error.ends_attempt:
                    raise
                failure = error
            holds.note(route, failure)
            is_spent = retry == self._settings.llm_max_retries or (failure.unserved and watch.is_down)
            retry += 1
            in_turn, other = choices[retry % 2], choices[1 - retry % 2]
            route = in_turn if holds.on(in_turn) <= longest_hold else other
            pause = self._backoff(retry) + holds.on(route)
            if is_spent or holds.on(route) > longest_hold or now() + pause >= request.deadline:
                break
            await asyncio.sleep(pause)
            # A probe after the last call would blame the job for an outage that ended between the two.
            if failure.unserved and retry >= self._settings.llm_max_retries:
                await _rule_out_outage(watch, holds)
                has_probed = True
        if failure.unserved and (watch.is_down or not has_probed):
            await _rule_out_outage(watch, holds)
        failure.retry_after = holds.on_all()
        raise failure

    def _backoff(self, retry: int) -> float:
        doubled = self._settings.llm_backoff_seconds * 2.0 ** min(retry - 1, _MOST_DOUBLINGS)
        longest = min(doubled, self._settings.llm_max_backoff_seconds)
        return random.uniform(longest / 2, longest)

    async def _probe(self, tier: Tier, route: Route) -> str:
        seconds = max(self._settings.llm_deadline_seconds, _SHORTEST_PROBE_SECONDS)
        return await self._call(
            _Request(PROBE, tier, "", None, asyncio.get_running_loop().time() + seconds), route
        )

    async def _call(self, request: _Request, route: Route) -> str:
        """A provider that refuses `max_tokens` is asked again under the other name, at no cost in retries."""
        if (route.url, route.model) not in self._want_max_completion_tokens:
            with suppress(TokenLimitMisnamed):
                return await self._call_once(request, route)
        answer = await self._call_once(request, route.with_max_completion_tokens())
        self._want_max_completion_tokens.add((route.url, route.model))
        return answer

    async def _call_once(self, request: _Request, route: Route) -> str:
        try:
            key = route.read_key()
        except ValueError as error:  # the file may be in mid-rotation
            raise ModelError("model_no_key", str(error), retryable=True, unserved=True) from None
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
            raise ModelError(outcome, message, retryable=True, unserved=True) from None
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


async def _rule_out_outage(watch: OutageWatch, holds: Holds) -> None:
    if await watch.finds_outage(holds):
        raise ModelOutage(watch.held_seconds)


def _concurrent_transport() -> httpx.AsyncBaseTransport:
    """httpx's own pool slows down with each open connection. aiohttp is slow to import, hence here."""
    from httpx_aiohttp import AiohttpTransport

    return AiohttpTransport(limits=httpx.Limits(max_connections=None, keepalive_expiry=15))
