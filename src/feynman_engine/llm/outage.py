"""Tells a provider that is down for all from one request's trouble, and notices when it is back (E16).

Failures cannot tell the two apart, least of all when one job is alone. So a probe asks: a tiny request with
nothing of any job in it. Each process finds out for itself, since a broken network may be its own.
"""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextvars import Context
from time import monotonic
from typing import Any

import structlog

from feynman_engine.llm.errors import ModelError
from feynman_engine.llm.routing import Route, Tier
from feynman_engine.metrics import MODEL_UP

log = structlog.get_logger()

_LONGEST_HOLD_SECONDS = 3600
_SHORTEST_PAUSE_SECONDS = 0.05


class Holds:
    """When each provider said to come back. One provider's Retry-After does not hold up the other."""

    def __init__(self, routes: Sequence[Route]) -> None:
        self._until = {route.provider: 0.0 for route in routes}

    def note(self, route: Route, error: ModelError) -> None:
        if error.retry_after:
            self._until[route.provider] = monotonic() + min(error.retry_after, _LONGEST_HOLD_SECONDS)

    def include(self, others: "Holds") -> None:
        self._until = {name: max(until, others._until[name]) for name, until in self._until.items()}

    def on(self, route: Route) -> float:
        return max(0.0, self._until[route.provider] - monotonic())

    def on_all(self) -> float:
        """Seconds until any provider may be called."""
        return max(0.0, min(self._until.values()) - monotonic())


class OutageWatch:
    """For one tier, which is down while none of its routes answers."""

    def __init__(
        self,
        tier: Tier,
        routes: Sequence[Route],
        probe: Callable[[Route], Awaitable[object]],
        backoff: Callable[[int], float],
    ) -> None:
        self._tier = tier
        self._routes = {(route.provider, route.model): route for route in routes}.values()
        self._probe = probe
        self._backoff = backoff
        self._holds = Holds(routes)
        self._down_since: float | None = None
        self._up = asyncio.Event()
        self._inquiry: asyncio.Task[None] | None = None
        self._recovery: asyncio.Task[None] | None = None
        self._mark_up()

    @property
    def is_down(self) -> bool:
        return self._down_since is not None

    @property
    def down_seconds(self) -> float:
        return 0 if self._down_since is None else monotonic() - self._down_since

    @property
    def held_seconds(self) -> float:
        """In an outage, how long Retry-After still forbids every call."""
        return self._holds.on_all() if self.is_down else 0

    async def until_up(self) -> None:
        await self._up.wait()

    async def finds_outage(self, holds: Holds) -> bool:
        """Requests that ask together share one probe. While `holds` forbid one, that is the answer."""
        if not self.is_down:
            if self._inquiry is None or self._inquiry.done():
                self._holds = Holds(list(self._routes))
                self._holds.include(holds)
                self._inquiry = _detached(self._inquire())
            await asyncio.shield(self._inquiry)
        self._holds.include(holds)
        return self.is_down

    async def aclose(self) -> None:
        await _cancel([task for task in (self._inquiry, self._recovery) if task])

    async def _inquire(self) -> None:
        if not await self._any_route_answers():
            self._down_since = monotonic()
            self._up.clear()
            MODEL_UP.labels(self._tier).set(0)
            log.warning("model_outage_began", tier=self._tier)
            self._recovery = _detached(self._recover())

    async def _recover(self) -> None:
        for failures in itertools.count(1):
            await asyncio.sleep(self._holds.on_all() + max(self._backoff(failures), _SHORTEST_PAUSE_SECONDS))
            if await self._any_route_answers():
                break
        log.info("model_outage_ended", tier=self._tier, seconds=round(self.down_seconds, 1))
        self._mark_up()

    def _mark_up(self) -> None:
        self._down_since = None
        self._up.set()
        MODEL_UP.labels(self._tier).set(1)

    async def _any_route_answers(self) -> bool:
        """Side by side, so that a provider which stalls does not hide one that works."""
        probes = [_detached(self._answers(route)) for route in self._routes if not self._holds.on(route)]
        try:
            for probe in asyncio.as_completed(probes):
                if await probe:
                    return True
            return False
        finally:
            await _cancel(probes)

    async def _answers(self, route: Route) -> bool:
        """A refusal is an answer too: waiting would not mend a wrong key."""
        try:
            await self._probe(route)
        except ModelError as error:
            self._holds.note(route, error)
            return not error.unserved
        return True


def _detached(work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
    """In an empty context, so that its log lines do not name the job that happened to start it."""
    return asyncio.create_task(work, context=Context())


async def _cancel(tasks: Sequence[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
