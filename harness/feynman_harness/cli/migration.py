from pathlib import Path
from typing import Annotated

from typer import Option

from feynman_harness.cli import options as o


def migration(
    old: Annotated[
        str | None, Option(metavar="VARIANT", help="The release whose database is migrated.")
    ] = None,
    new: Annotated[
        str | None, Option(metavar="VARIANT", help="The release that brings the migration.")
    ] = None,
    traffic: Annotated[Path | None, Option(metavar="FILE", help="Requests, as JSON Lines or HAR.")] = None,
    target: o.TargetName = o.DEFAULT_TARGET,
    variant: o.Variant = None,
    clause: o.Clauses = None,
    out: o.Out = o.DEFAULT_OUT,
    postgres: o.Postgres = None,
    since: o.Since = None,
) -> None:
    """Run the schema migration on real rows, and check its data, reruns, locks and the old release."""
    from feynman_harness.cli.checking import check
    from feynman_harness.runner.job import Job, Selection

    given = {"old": old, "new": new, "traffic": traffic and traffic.absolute()}
    job = Job(
        target=target, variant=variant, arguments={k: str(v) for k, v in given.items() if v is not None}
    )
    job.selection = Selection(fixture="migration", clauses=clause or [])
    check("migration", job, out, postgres, workers=1, since=since)
