"""The tables and columns that are no part of an outcome. None is ever guessed from its name."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from pathlib import Path

from feynman_harness import documents

RATE_LIMITERS = ("redis.LIMITS:", "redis.rl:", "redis.rlflx:", "redis.rack::attack:")
"""How the keys of limits, rate-limit-redis, rate-limiter-flexible and Rack::Attack begin. They count retries too."""


@cache
def known_queues() -> dict[str, list[str]]:
    return documents.load(dict[str, list[str]], Path(__file__).with_name("queues.yaml"))


@lru_cache(maxsize=4096)
def queue_of(table: str) -> str | None:
    """The job queue that keeps its records in this table."""
    for queue, patterns in known_queues().items():
        if any(fnmatchcase(table, pattern) for pattern in patterns):
            return queue
    return None


def is_queues_own(step_name: str) -> bool:
    """Whether it is a Redis step on a known queue's key. Some run by the clock, as when a job's lock is renewed."""
    return bool(queue_of("redis." + step_name.rpartition(" ")[2]))


@lru_cache(maxsize=2**14)
def is_declared(patterns: Iterable[str], place: str) -> bool:
    """`place` is a table or a `table.column`. Case and underscores do not matter, so one name serves any ORM."""
    return any(fnmatchcase(_plain(place), _plain(pattern)) for pattern in patterns)


def _plain(name: str) -> str:
    return name.replace("_", "").lower()
