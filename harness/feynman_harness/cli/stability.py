from typing import Annotated

from typer import Option

from feynman_harness.cli import options as o


def stability(
    count: Annotated[int, Option("--count", min=1, max=10_000, help="How often to run each check.")] = 10,
    target: o.TargetName = o.DEFAULT_TARGET,
    variant: o.Variant = None,
    out: o.Out = o.DEFAULT_OUT,
    postgres: o.Postgres = None,
    clause: o.Clauses = None,
    seed: o.Seed = 0,
    workers: o.Workers = None,
    since: o.Since = None,
) -> None:
    """Repeat the checks in parallel, and fail on any flake."""
    from feynman_harness.cli.checking import check
    from feynman_harness.runner.job import Job, Selection

    job = Job(target=target, variant=variant, seed=seed, selection=Selection(clauses=clause or []))
    check("stability", job, out, postgres, workers=workers, since=since, count=count)
