"""`feynman verify`, and the two commands that run one part of it."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Option

from feynman_harness.cli import options as o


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
        seed: o.Seed = 0,
        workers: o.Workers = None,
        since: o.Since = None,
    ) -> None:
        from feynman_harness.cli.checking import check
        from feynman_harness.runner.job import Job, Selection

        selection = Selection(fixture=fixture, clauses=clause or [], operations=operation or [])
        job = Job(target=target, variant=variant, seed=seed, selection=selection)
        job.arguments = {"traffic": str(traffic.absolute())} if traffic else {}
        check(name, job, out, postgres, workers=workers, since=since)

    run.__name__, run.__doc__ = name, help_text
    return run


verify = _command("verify", None, "Check every clause and rule, with sweeps, races, shadow and migration.")
sweep = _command("sweep", "sweep", "Inject a fault at every write and call of each operation.")
race = _command("race", "race", "Force the interleavings of each pair of operations.")
