from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from typer import Option

from feynman_harness.cli import options as o
from feynman_harness.errors import UsageError


def shadow(
    old: Annotated[str | None, Option(metavar="VARIANT", help="The variant that is trusted.")] = None,
    new: Annotated[str | None, Option(metavar="VARIANT", help="The variant that is to replace it.")] = None,
    traffic: Annotated[Path | None, Option(metavar="FILE", help="Requests, as JSON Lines or HAR.")] = None,
    replies: Annotated[Path | None, Option(metavar="FILE", help="Recorded model replies for both.")] = None,
    record_from: Annotated[
        str | None,
        Option(metavar="URL", help="First record --replies from this provider, with $FEYNMAN_PROVIDER_KEY."),
    ] = None,
    target: o.TargetName = o.DEFAULT_TARGET,
    variant: o.Variant = None,
    out: o.Out = o.DEFAULT_OUT,
    postgres: o.Postgres = None,
    since: o.Since = None,
) -> None:
    """Replay traffic against two variants and compare all that it causes."""
    from feynman_harness.cli.checking import check
    from feynman_harness.report import files
    from feynman_harness.runner.job import Job, Selection

    if record_from and not _is_plain_url(record_from):
        files.clear(out)
        raise UsageError(
            "--record-from takes a base URL such as https://api.deepseek.com, with no credential in it. "
            "The key goes into FEYNMAN_PROVIDER_KEY."
        )
    given = {
        "old": old,
        "new": new,
        "traffic": traffic and traffic.absolute(),
        "replies": replies and replies.absolute(),
        "record_from": record_from,
    }
    job = Job(
        target=target, variant=variant, arguments={k: str(v) for k, v in given.items() if v is not None}
    )
    # With no options the packs' own corpora run too.
    job.selection = Selection(fixture="shadow", clauses=["SHADOW-*"] if job.arguments else [])
    check("shadow", job, out, postgres, workers=1, since=since)


def _is_plain_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.netloc) and not ("@" in url or parts.query)
