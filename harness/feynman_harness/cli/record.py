import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from feynman_harness.cli import options as o
from feynman_harness.errors import ServiceDied, StartError, UsageError

if TYPE_CHECKING:
    from feynman_harness.scenario.recording.proxy import RecordingProxy
    from feynman_harness.target.stack import Stack

DEFAULT_FILE = "traffic.jsonl"


def record(
    command: Annotated[
        list[str] | None,
        Argument(metavar="-- COMMAND", help="Gets the address as $FEYNMAN_URL, and in place of {url}."),
    ] = None,
    traffic: Annotated[
        Path | None,
        Option(metavar="FILE", help=f"Where to write.  [default: the target's `traffic`, or {DEFAULT_FILE}]"),
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, show_default=False, help="Listen on this port.")] = 0,
    target: o.TargetName = o.DEFAULT_TARGET,
    variant: o.Variant = None,
    postgres: o.Postgres = None,
) -> None:
    """Start a target, and record what a command or a browser sends it."""
    from feynman_harness.cli.single import open_lab
    from feynman_harness.scenario.case import DEFAULT_USER
    from feynman_harness.scenario.recording.proxy import RecordingProxy

    with open_lab(target, variant, postgres) as lab:
        path = traffic or (
            lab.target.folder / lab.target.traffic if lab.target.traffic else Path(DEFAULT_FILE)
        )
        _check_writable(path)
        with lab.launch() as stack:
            token = stack.token(DEFAULT_USER) if command and stack.can_sign_in else None
            with RecordingProxy(stack.url, port) as proxy:
                failure = _run(command, proxy.url, token) if command else None
                if not command:
                    _wait(proxy.url, stack)
            try:
                stack.check_alive()
            except ServiceDied as error:
                failure = f"The service died: {error}"
            if len(proxy.exchanges):
                # What a failed run recorded is kept too, but never in place of an earlier recording.
                _save(
                    proxy,
                    stack,
                    token,
                    path.with_suffix(".failed.jsonl") if failure and path.exists() else path,
                )
            if failure:
                raise StartError(failure)
        if not len(proxy.exchanges):
            raise UsageError(
                "No request arrived, so nothing was written. A command finds the address in $FEYNMAN_URL, and in "
                "place of {url} in its arguments. For a client with a fixed address, use --port."
            )


def _check_writable(path: Path) -> None:
    if path.suffix.lower() == ".har":
        raise UsageError(f"A recording is JSON Lines, and {path} would be read as HAR. Name it *.jsonl.")
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise UsageError(
            f"Cannot write {path}: it must be a file in a folder that exists and can be written."
        )


def _run(command: Sequence[str], url: str, token: str | None) -> str | None:
    """Returns what went wrong, if anything did."""
    variables = {"FEYNMAN_URL": url} | ({"FEYNMAN_TOKEN": token} if token else {})
    try:
        status = subprocess.call([word.replace("{url}", url) for word in command], env=os.environ | variables)
    except OSError as error:
        return f"Could not run `{command[0]}`: {error.strerror}."
    except SystemExit:  # how a signal to end reaches us
        return f"`{command[0]}` was interrupted."
    return f"`{command[0]}` exited with status {status}." if status else None


def _wait(url: str, stack: "Stack") -> None:
    with suppress(SystemExit, ServiceDied):
        print(f"Recording {stack.target.name} at {url}. Ctrl-C ends the recording and writes it.", flush=True)
        stack.wait(lambda: None, "Ctrl-C", float("inf"))


def _save(proxy: "RecordingProxy", stack: "Stack", token: str | None, path: Path) -> None:
    from feynman_harness.scenario.recording.saving import save
    from feynman_harness.scenario.stand_ins import VARIABLE

    try:
        private = save(proxy, stack, token, path)
    except OSError as error:
        raise UsageError(f"Cannot write {error.filename or path}: {error.strerror}.") from None
    print(f"Recorded {len(proxy.exchanges)} requests in {path}.")
    for reason, count in proxy.skipped.items():
        print(f"Left out: {reason} ({count}).")
    if private:
        print(
            f"It has stand-ins for the secrets that were sent. The real ones are in {private}.\n"
            f"If the service knows one beforehand, as with a seeded password, put that file's text in {VARIABLE} "
            "on other machines."
        )
