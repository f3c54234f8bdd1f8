"""What the operating system can tell of a service's processes."""

from collections.abc import Collection, Iterable
from contextlib import suppress

import psutil

from feynman_harness.target.service_process import ServiceProcess
from feynman_harness.target.stack import Stack


def owners(stack: Stack, ports: Collection[int]) -> list[ServiceProcess]:
    """The processes that connect to the proxy from these ports; all of them, if that cannot be told."""
    running = stack.running
    if len(running) == 1:
        return running
    return [process for process in running if any(port in ports for port in _ports(process))] or running


def is_computing(members: Iterable[psutil.Process]) -> bool:
    """On a loaded machine silence proves nothing: the service may be waiting for its turn on a core."""
    for member in members:
        with suppress(psutil.Error):
            if member.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
                return True
    return False


def _ports(process: ServiceProcess) -> list[int]:
    ports = []
    for member in process.family():
        with suppress(psutil.Error):
            ports += [
                connection.laddr.port for connection in member.net_connections("tcp") if connection.raddr
            ]
    return ports
