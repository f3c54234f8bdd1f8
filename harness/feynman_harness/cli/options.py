"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

DEFAULT_TARGET = "feynman.toml"
DEFAULT_OUT = Path("feynman-report")

TargetName = Annotated[str, Option("--target", metavar="FILE", help="A target file, or `reference`.")]
Variant = Annotated[
    str | None, Option("--variant", metavar="NAME", help="Lay [variants.NAME] over [service].")
]
Out = Annotated[Path, Option("--out", metavar="DIR", help="The folder for the report's four files.")]
Postgres = Annotated[
    str | None,
    Option(
        "--postgres", metavar="URL", envvar="FEYNMAN_POSTGRES", help="Use this server, not a private one."
    ),
]
Clauses = Annotated[
    list[str] | None, Option("--clause", metavar="ID", help="Only this clause; * is a wildcard. Repeatable.")
]
Seed = Annotated[int, Option("--seed", help="The seed of the ids, texts and orders that checks make up.")]
Workers = Annotated[
    int | None,
    Option(
        "--workers",
        min=1,
        max=256,
        help="Checks at a time.  [default: two for each core, to 8; 12 if they idle]",
    ),
]
Since = Annotated[
    Path | None, Option("--since", metavar="REPORT", help="Show what changed since this earlier report.json.")
]
