"""`feynman verify`, and the two commands that run one part of it."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Option

from feynman_harness.cli import options as o
from feynman_harness.errors import UsageError


def _shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"\s*([0-9]{1,4})\s*/\s*([0-9]{1,4})\s*", text)
    if not (match and 1 <= int(match[1]) <= int(match[2])):
        raise UsageError("--shard takes a part's number, from 1, and the number of parts, such as 2/4.")
    return int(match[1]), int(match[2])


def _command(name: str, fixture: str | None, help_text: str) -> Callable[..., None]:
    def run(
        target: o.TargetName = o.DEFAULT_TARGET,
        variant: o.Variant = None,
        out: o.Out = o.DEFAULT_OUT,
        postgres: o.Postgres = None,
        clause: o.Clauses = None,
        operation: Annotated[
            list[str] | None,
            Option(metavar="NAME", help="Only this operation's sweep and races. Repeatable."),
        ] = None,
        traffic: Annotated[
            Path | None,
            Option(metavar="FILE", help="Take operations from these requests: JSON Lines or HAR."),
        ] = None,
        shard: Annotated[
            str | None, Option(metavar="I/N", help="Run only part I of N. `feynman merge` joins the reports.")
        ] = None,
        seed: o.Seed = 0,
        workers: o.Workers = None,
        since: o.Since = None,
    ) -> None:
        from feynman_harness.cli.checking import check
        from feynman_harness.runner.job import Job, Selection

        selection = Selection(
            fixture=fixture, clauses=clause or [], operations=operation or [], shard=_shard(shard)
        )
        job = Job(target=target, variant=variant, seed=seed, selection=selection)
        job.arguments = {"traffic": str(traffic.absolute())} if traffic else {}
        check(name, job, out, postgres, workers=workers, since=since)

    run.__name__, run.__doc__ = name, help_text
    return run


verify = _command("verify", None, "Check every clause and rule, with sweeps, races, shadow and migration.")
sweep = _command("sweep", "sweep", "Inject a fault at every write and call of each operation.")
race = _command("race", "race", "Force the interleavings of each pair of operations.")
