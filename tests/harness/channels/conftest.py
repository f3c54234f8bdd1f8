import asyncio
from contextlib import closing

import pytest
import redis

from feynman_harness import loop
from feynman_harness.channels.redis.proxy import RedisProxy
from feynman_harness.channels.redis.store import RedisStore
from feynman_harness.channels.step import Action
from feynman_harness.target.redis import private_redis
from tests.harness.wire.conftest import Script


class HoldingScript(Script):
    """`hold` keeps the next step that matches waiting until `release`."""

    is_holding = was_cancelled = False

    def hold(self, matches, moment):
        self._released = asyncio.Event()
        self.on(matches, self._wait, moment=moment)

    def release(self):
        loop.background().call_soon_threadsafe(self._released.set)

    async def before(self, step):
        action = await super().before(step)
        return action if isinstance(action, Action) else await action

    async def after(self, step):
        action = await super().after(step)
        return action if isinstance(action, Action) else await action

    async def _wait(self):
        self.is_holding = True
        try:
            await self._released.wait()
        except asyncio.CancelledError:
            self.was_cancelled = True
            raise
        return Action.PASS


@pytest.fixture
def gate():
    return HoldingScript()


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    with private_redis(tmp_path_factory.mktemp("redis")) as url:
        yield url


@pytest.fixture
def direct(redis_url):
    """An empty Redis, reached without the proxy."""
    with redis.Redis.from_url(redis_url, protocol=2) as client:
        client.flushall()
        client.script_flush()
        yield client


@pytest.fixture
def proxy(redis_url, direct, gate):
    with RedisProxy(redis_url) as opened:
        opened.install(gate)
        yield opened


@pytest.fixture
def store(redis_url, direct):
    with closing(RedisStore(redis_url)) as opened:
        opened.drain()
        yield opened
