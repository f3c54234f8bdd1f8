"""The clause reference, generated from the same catalogue that the checks use."""

import json
import textwrap
from collections.abc import Iterator, Sequence

from feynman_harness.report.markdown import table
from feynman_harness.target.pack import Clause, Pack

LEVELS = {
    "frozen": "The contract says so. Required.",
    "safety": "The contract is silent or wrong, and a breach loses, duplicates or leaks data. Required.",
    "convention": "A choice of the reference engine. Checked only with `conventions = true`.",
}


def as_text(clause: Clause) -> str:
    facts = {
        "Says": clause.says,
        "Source": clause.source,
        "Level": f"{clause.level}. {LEVELS[clause.level]}",
        "Ruling": clause.ruling,
        "Covers": "; ".join(clause.covers),
        "Fix": clause.advice,
    }
    lines = (
        textwrap.fill(text, 100, initial_indent=f"  {name:<8}", subsequent_indent=" " * 10)
        for name, text in facts.items()
        if text
    )
    return "\n".join([clause.id, *lines])


def as_markdown(packs: Sequence[Pack]) -> str:
    blocks = [
        "# Clauses",
        "Generated from the packs by `make docs`. `feynman explain ID` adds the advice on what to fix.",
        table(["Level", "Meaning"], LEVELS.items()),
        *(block for pack in packs for block in _pack_blocks(pack)),
    ]
    return "\n\n".join(blocks)


def _pack_blocks(pack: Pack) -> Iterator[str]:
    manifest = pack.manifest
    yield f"## {manifest.title} (`{pack.name}`)"
    rows = [(f"`{c.id}`", c.source, c.level, c.says, c.ruling, "; ".join(c.covers)) for c in pack.clauses]
    yield _prose_table(["Clause", "Source", "Level", "Says", "Ruling", "Rows covered"], rows)
    if manifest.uncovered:
        yield "### Rows without a clause"
        yield _prose_table(
            ["Source", "Row", "Why"], [(u.source, u.row, u.reason) for u in manifest.uncovered]
        )
    if manifest.relations:
        yield "### Relations"
        rows_of_relations = [
            (f"`{name}`", ", ".join(spec.columns)) for name, spec in manifest.relations.items()
        ]
        yield _prose_table(["Relation", "Columns"], rows_of_relations)
    if manifest.options:
        yield f"### Options under `[packs.{pack.name}]`"
        options = [(f"`{name}`", _default(o.default), o.says) for name, o in manifest.options.items()]
        yield _prose_table(["Option", "Default", "Meaning"], options)


def _default(value: object) -> str:
    return "" if value is None else f"`{json.dumps(value, ensure_ascii=False)}`"


def _prose_table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return table(heads, [[_as_cell(text) for text in row] for row in rows])


def _as_cell(text: str) -> str:
    """One line, in which `feynman:<submissionId>` is not taken for a tag."""
    parts = " ".join(text.split()).split("`")
    return "`".join(part if index % 2 else part.replace("<", "&lt;") for index, part in enumerate(parts))
