"""Nothing is left running or on disk, however a run ends."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from feynman_harness.report import files
from feynman_harness.waiting import wait_for
from tests.support.command import FEYNMAN

HANGS = """
@clause("N-1")
def test_hangs(stack):
    (stack.target.folder / "hanging").touch()
    stack.wait(list, "ever")
"""


@pytest.fixture
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)  # as root, the server runs as another user
        yield Path(folder)


def start(notes, scratch, *arguments):
    env = {**os.environ, "TMPDIR": str(scratch)}
    return subprocess.Popen([*FEYNMAN, *arguments], cwd=notes, env=env, stdout=subprocess.PIPE, text=True)


def survivors(scratch):
    """The processes that inherited this run's TMPDIR, or work inside it."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            marks = (process / "environ").read_bytes() + bytes((process / "cwd").readlink())
        except OSError:
            continue
        if bytes(scratch) in marks:
            found.append(process.name)
    return found


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_after_a_signal(notes, edit, scratch, number):
    edit("pack/suites/notes.py", None, HANGS)
    with start(notes, scratch, "verify", "--workers", "2") as run:
        wait_for((notes / "hanging").exists, "the check to hang", 120)
        assert len(survivors(scratch)) > 3
        run.send_signal(number)
        output = run.stdout.read()

    wait_for(lambda: not survivors(scratch), "every process to end")
    if number == signal.SIGKILL:
        assert not (notes / "feynman-report").exists()
    else:
        report = files.read(notes / "feynman-report")
        assert (report.verdict, report.reason) == ("INCONCLUSIVE", "The run was interrupted.")
        assert "interrupted before this check ended" in report.unresolved()[0].reason
        assert "INCONCLUSIVE" in output
        assert run.returncode == 128 + number
        assert list(scratch.iterdir()) == []


@pytest.mark.parametrize(
    ("workers", "send", "number"),
    [(0, os.kill, signal.SIGHUP), (2, os.killpg, signal.SIGTERM)],
)
def test_after_a_signal_to_the_users_own_pytest(notes, edit, scratch, workers, send, number):
    edit("pack/suites/notes.py", None, HANGS)
    (notes / "test_notes.py").write_text("from pack.suites.notes import test_hangs\n")
    options = f"-p feynman_harness.plugin -p no:schemathesis -n {workers} --basetemp=tmp"
    with subprocess.Popen(
        [sys.executable, "-m", "pytest", *options.split()],
        cwd=notes,
        env={**os.environ, "TMPDIR": str(scratch)},
        process_group=0,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # these tests may run under nohup
    ) as run:
        wait_for((notes / "hanging").exists, "the check to hang", 120)
        assert list(scratch.iterdir())
        send(run.pid, number)

    wait_for(lambda: not survivors(scratch), "every process to end")
    assert list(scratch.iterdir()) == []
    assert run.returncode == pytest.ExitCode.INTERRUPTED


def test_after_sigkill_no_file_holds_the_servers_password(notes, edit, scratch, postgres):
    edit("pack/suites/notes.py", None, HANGS)
    edit("feynman.toml", "{python} service.py", "echo {database_url}; {python} service.py")
    password = postgres.admin.connection.info.password.encode()
    with start(notes, scratch, "verify", "--workers", "1", "--postgres", postgres.url) as run:
        wait_for((notes / "hanging").exists, "the check to hang", 120)
        ours = [file for file in scratch.glob("*/*") if file.is_file()]
        assert ours
        assert not any(password in file.read_bytes() for file in ours)
        run.kill()

    wait_for(lambda: not list(scratch.iterdir()), "the services' logs to be removed")


def test_after_a_failed_start(notes, scratch):
    with start(notes, scratch, "verify", "--variant", "dead", "--workers", "2") as run:
        assert run.wait() == 2

    wait_for(lambda: not survivors(scratch), "every process to end")
    assert list(scratch.iterdir()) == []


def test_after_a_service_that_leaves_its_process_group(notes, edit, scratch):
    edit("feynman.toml", "{python} service.py", "timeout 600 {python} service.py")
    with start(notes, scratch, "verify", "--workers", "1") as run:
        assert run.wait() == 0

    wait_for(lambda: not survivors(scratch), "every process to end")


def test_up_prints_a_curl_line_that_works_and_cleans_up(notes, scratch):
    with start(notes, scratch, "up") as run:
        try:
            curl = next(line for line in run.stdout if line.startswith("curl ")).strip()
            status = subprocess.check_output(
                f"{curl} --noproxy '*' -o /dev/null -w '%{{http_code}}'", shell=True
            )
        finally:
            run.terminate()
            run.communicate()

    assert status == b"201"
    wait_for(lambda: not survivors(scratch), "every process to end")
    assert list(scratch.iterdir()) == []
