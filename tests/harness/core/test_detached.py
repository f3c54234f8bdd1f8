"""A server that leaves its parent, its session and its environment behind is still its command's."""

import signal
import subprocess
import sys

import psutil
import pytest

from feynman_harness.target.service_process import ServiceProcess
from feynman_harness.waiting import wait_for

DETACH = "setsid -f env -i sh -c 'echo $$ > pid.part; mv pid.part pid; exec sleep 120' >/dev/null 2>&1"
HARNESS = f"""
import pathlib, time
from feynman_harness.target.service_process import ServiceProcess
process = ServiceProcess("x", ["sh", "-c", {DETACH!r}], pathlib.Path("log"))
time.sleep(120)
"""


def detached_in(folder):
    wait_for((folder / "pid").exists, "the server to detach")
    return psutil.Process(int((folder / "pid").read_text()))


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("launcher", [f"{DETACH}; sleep 120", DETACH])
def test_it_is_found_signalled_and_killed(tmp_path, launcher):
    with (
        ServiceProcess("other", ["sleep", "120"], tmp_path / "log") as other,
        ServiceProcess("server", ["sh", "-c", launcher], tmp_path / "log", cwd=tmp_path) as process,
    ):
        server = detached_in(tmp_path)
        assert server in process.family()
        assert server not in other.family()

        process.send_signal(signal.SIGSTOP)
        wait_for(lambda: server.status() == psutil.STATUS_STOPPED, "it to stop")
        process.kill()

        assert is_gone(server)
        assert other.exit_status is None


def test_it_ends_when_the_harness_is_killed(tmp_path):
    with subprocess.Popen([sys.executable, "-c", HARNESS], cwd=tmp_path) as harness:
        server = detached_in(tmp_path)
        harness.kill()

    wait_for(lambda: is_gone(server), "it to end")
