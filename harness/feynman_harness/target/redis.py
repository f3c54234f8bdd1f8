"""A private redis-server, for a target that uses {redis_url}."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from feynman_harness.errors import StartError
from feynman_harness.ports import LOOPBACK, is_listening, reserved_port
from feynman_harness.process import Process


@contextmanager
def private_redis(folder: Path) -> Iterator[str]:
    program = shutil.which("redis-server")
    if program is None:
        raise StartError("The target uses {redis_url}. Install Redis: sudo apt-get install redis-server")
    password = secrets.token_hex(16)
    with reserved_port() as port:
        config = folder / "redis.conf"
        config.write_text(f'bind {LOOPBACK}\nport {port}\nrequirepass {password}\nsave ""\n')
        with Process("redis-server", [program, str(config)], folder / "redis.log", cwd=folder) as redis:
            redis.wait_until_up(lambda: is_listening(port))
            yield f"redis://:{password}@{LOOPBACK}:{port}/0"
