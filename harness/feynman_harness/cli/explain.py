from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from feynman_harness.cli import options as o
from feynman_harness.errors import UsageError, suggest


def explain(
    clause: Annotated[
        str | None, Argument(help="An id, or a pattern with *. Without one, list them all.")
    ] = None,
    target: Annotated[
        str | None,
        Option(metavar="FILE", help="[default: feynman.toml if present, else the installed packs]"),
    ] = None,
    markdown: Annotated[
        bool, Option("--markdown", help="Print the whole clause reference as Markdown.")
    ] = False,
) -> None:
    """Say what a clause demands, where it comes from, and what to fix."""
    from feynman_harness.report.text import printable
    from feynman_harness.report.verdict import matches_any
    from feynman_harness.runner import reference
    from feynman_harness.runner.catalogue import catalogue
    from feynman_harness.target.file import installed, load_target
    from feynman_harness.target.pack import BUILTIN_FOLDER, load_pack, packs_of

    if target or Path(o.DEFAULT_TARGET).is_file():
        loaded = load_target(target or o.DEFAULT_TARGET)
        packs = packs_of(loaded)
        clauses = catalogue(loaded, packs)
    else:
        packs = [load_pack(folder) for folder in (BUILTIN_FOLDER, *installed("feynman.packs").values())]
        clauses = {found.id: found for pack in packs for found in pack.clauses}
    if markdown:
        text = reference.as_markdown([*packs[1:], packs[0]])
    elif clause is None:
        text = "\n".join(f"{found.id:<24} {found.says}" for found in clauses.values())
    else:
        text = "\n\n".join(
            reference.as_text(found) for id, found in clauses.items() if matches_any(id, [clause])
        )
        if not text:
            raise UsageError(f"There is no clause '{clause}'. {suggest(clause, clauses)}")
    print(printable(text))
