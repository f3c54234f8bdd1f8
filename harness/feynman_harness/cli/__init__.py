"""The `feynman` command. Each command imports what it needs as it runs, so that `--help` is quick."""

import io
import os
import signal
import sys
import traceback
from types import FrameType
from typing import NoReturn

import typer

from feynman_harness.cli import (
    accept,
    doctor,
    explain,
    init,
    merge,
    migration,
    record,
    replay,
    shadow,
    stability,
    up,
    verify,
)
from feynman_harness.errors import StartError, UsageError

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

app = typer.Typer(
    help="Prove a backend migration before it ships.\n\n"
    "Exit status: 0 PASS or CONDITIONAL_PASS, 1 FAIL, 2 could not start, 3 INCONCLUSIVE.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    verify.verify,
    verify.sweep,
    verify.race,
    shadow.shadow,
    migration.migration,
    record.record,
    stability.stability,
    merge.merge,
    replay.replay,
    accept.accept,
    explain.explain,
    init.init,
    doctor.doctor,
    up.up,
):
    app.command()(command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an ASCII locale must not cost the verdict
    for number in ENDING_SIGNALS:
        signal.signal(number, _unwind)
    try:
        app()
    except (UsageError, StartError) as error:
        _give_up(f"feynman: {error}")
    except Exception:
        _give_up(traceback.format_exc())


def _give_up(message: str) -> NoReturn:
    from feynman_harness.masking import Secrets
    from feynman_harness.report.text import inert

    secrets = Secrets()
    secrets.add_from_environment({**os.environ, "ARGUMENTS": " ".join(sys.argv)})
    print(inert(secrets.mask(message)), file=sys.stderr)
    sys.exit(2)  # Python would exit with 1, which a gate reads as a verdict of FAIL


def _unwind(number: int, _: FrameType | None) -> None:
    """Leave through every exit stack, and let no second signal cut the clean-up short."""
    for other in ENDING_SIGNALS:
        signal.signal(other, lambda *_: None)
    sys.exit(128 + number)
