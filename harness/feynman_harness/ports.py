"""Ports for programs that must be told their port before they bind it."""

import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from feynman_harness.errors import StartError

LOOPBACK = "127.0.0.1"
# Below the range of outgoing connections, one of which could otherwise take the port before the program does.
PORTS = range(15000, 32000)


@contextmanager
def reserved_port() -> Iterator[int]:
    """A free TCP port. The UDP port of the same number is held as a lock against other harness processes."""
    for _ in range(1000):
        port = secrets.choice(PORTS)
        with socket.socket(type=socket.SOCK_DGRAM) as lock:
            try:
                lock.bind((LOOPBACK, port))
                with socket.socket() as probe:
                    probe.bind((LOOPBACK, port))
            except OSError:
                continue
            yield port
            return
    raise StartError(f"No free port between {PORTS.start} and {PORTS.stop} on {LOOPBACK}")


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
