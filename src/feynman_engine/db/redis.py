"""A Redis client that fails soon. BullMQ's own would keep a caller waiting for minutes."""

from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff


def redis_client(url: str, timeout_seconds: float) -> Redis:
    pool = BlockingConnectionPool.from_url(
        url,
        decode_responses=True,
        max_connections=16,
        timeout=timeout_seconds,
        socket_timeout=timeout_seconds,
        socket_connect_timeout=min(timeout_seconds, 5),
        retry=Retry(NoBackoff(), 1),  # for a pooled connection that the server has dropped
    )
    return Redis.from_pool(pool)
