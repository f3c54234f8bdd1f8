"""A moving-window rate limit: in Redis when there is one, so that all processes share it."""

import math
import time

import structlog
from limits import parse
from limits.aio.storage import MemoryStorage, RedisStorage
from limits.aio.strategies import MovingWindowRateLimiter
from limits.errors import StorageError
from starlette.exceptions import HTTPException

log = structlog.get_logger()

_REDIS_SECONDS = 2


class RateLimit:
    def __init__(self, name: str, rate: str, redis_url: str | None) -> None:
        self._name = name
        self._rate = parse(rate)
        self._local = self._shared = MovingWindowRateLimiter(MemoryStorage())
        if redis_url:
            from feynman_engine.db.redis import redis_client

            pool = redis_client(redis_url, _REDIS_SECONDS).connection_pool
            storage = RedisStorage(
                f"async+{redis_url}",
                implementation="redispy",
                wrap_exceptions=True,
                connection_pool=pool,  # type: ignore[arg-type]
            )
            self._shared = MovingWindowRateLimiter(storage)

    async def spend(self, key: str) -> None:
        """Raises a 429. While Redis is down, each process counts by itself."""
        try:
            await self._spend(self._shared, key)
        except StorageError as error:
            log.warning("rate_limit_not_shared", exc_info=error)
            await self._spend(self._local, key)

    async def _spend(self, limiter: MovingWindowRateLimiter, key: str) -> None:
        if not await limiter.hit(self._rate, self._name, key):
            window = await limiter.get_window_stats(self._rate, self._name, key)
            wait = max(1, math.ceil(window.reset_time - time.time()))
            raise HTTPException(
                429, f"The limit is {self._rate}; try again in {wait} s", {"Retry-After": str(wait)}
            )
