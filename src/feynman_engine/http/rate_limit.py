"""A moving-window rate limit: in Redis when there is one, so that all processes share it."""

import math
import time
from collections import OrderedDict, deque

import structlog
from limits import parse
from limits.aio.storage import RedisStorage
from limits.aio.strategies import MovingWindowRateLimiter
from limits.errors import StorageError
from starlette.exceptions import HTTPException

log = structlog.get_logger()

_REDIS_SECONDS = 2
_REST_SECONDS = 5  # after a failure, or a Redis that hangs would slow down every request


class LocalWindow:
    """Constant work for a hit. The memory storage of `limits` visits every key, on a thread, after each."""

    def __init__(self, amount: int, seconds: float) -> None:
        self._amount = amount
        self._seconds = seconds
        self.hits: OrderedDict[str, deque[float]] = OrderedDict()  # the longest idle key first

    def hit(self, key: str, now: float) -> float | None:
        """None if the hit is allowed and counted, or else the seconds until one will be."""
        while self.hits and next(iter(self.hits.values()))[-1] <= now - self._seconds:
            self.hits.popitem(last=False)
        recent = self.hits.setdefault(key, deque(maxlen=self._amount))
        if len(recent) == self._amount and recent[0] > now - self._seconds:
            return recent[0] + self._seconds - now
        recent.append(now)
        self.hits.move_to_end(key)
        return None


class RateLimit:
    def __init__(self, name: str, rate: str, redis_url: str | None) -> None:
        self._name = name
        self._rate = parse(rate)
        self._local = LocalWindow(self._rate.amount, self._rate.get_expiry())
        self._shared = None
        self._resting_until = 0.0
        if redis_url:
            from feynman_engine.db.redis import redis_client

            storage = RedisStorage(
                f"async+{redis_url}",
                implementation="redispy",
                wrap_exceptions=True,
                connection_pool=redis_client(redis_url, _REDIS_SECONDS).connection_pool,  # type: ignore[arg-type]
            )
            self._shared = MovingWindowRateLimiter(storage)

    async def spend(self, key: str) -> None:
        """Raises a 429."""
        if (wait := await self._hit(key)) is not None:
            seconds = max(1, math.ceil(wait))
            message = f"The limit is {self._rate}; try again in {seconds} s"
            raise HTTPException(429, message, {"Retry-After": str(seconds)})

    async def _hit(self, key: str) -> float | None:
        """While Redis is down, each process counts by itself."""
        if self._shared and time.monotonic() >= self._resting_until:
            try:
                if await self._shared.hit(self._rate, self._name, key):
                    return None
                return (
                    await self._shared.get_window_stats(self._rate, self._name, key)
                ).reset_time - time.time()
            except StorageError as error:
                log.warning("rate_limit_not_shared", exc_info=error)
                self._resting_until = time.monotonic() + _REST_SECONDS
        return self._local.hit(key, time.monotonic())
