"""The sign-off report as one HTML file: no script, and nothing fetched."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import cache
from itertools import groupby
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup

from feynman_harness.report.fault_records import SweepGrid
from feynman_harness.report.model import STATUSES, Check, ClauseResult, Report
from feynman_harness.report.text import one_line, printable

TOKEN = re.compile(r"[A-Za-z0-9_-]+|.", re.DOTALL)


def render(report: Report) -> str:
    return _template().render(report=report, subject=report.subject)


@cache
def _template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("html_parts")),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "one_line": one_line,
        "words": lambda name: name.replace("_", " "),
        "grouped": "{:,}".format,
        "by_section": _by_section,
        "worst_first": _worst_first,
        "faults": _faults,
        "against": _against,
    }
    return environment.get_template("report.html")


def _shown(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _by_section(clauses: Iterable[ClauseResult]) -> list[tuple[str, list[ClauseResult]]]:
    """`Notes §7.2` goes under `Notes §7`, and §10 comes after §9."""

    def section(clause: ClauseResult) -> str:
        return re.sub(r"(§\d+).*", r"\1", clause.source)

    def position(clause: ClauseResult) -> list[str]:
        return [re.sub(r"\d+", lambda n: n[0].zfill(8), text) for text in (section(clause), clause.id)]

    return [(name, list(group)) for name, group in groupby(sorted(clauses, key=position), section)]


def _worst_first(checks: Iterable[Check]) -> list[Check]:
    return sorted(checks, key=lambda check: (check.status == "passed", STATUSES.index(check.status)))


def _faults(sweep: SweepGrid) -> list[str]:
    """The grid's columns. The step with the most cells gives their order."""
    steps = sorted(sweep.steps, key=lambda step: -len(step.cells))
    return list(dict.fromkeys(cell.fault for step in steps for cell in step.cells))


def _against(text: str, other: str | None) -> list[tuple[str, bool]]:
    """`text` in pieces, each with whether `other` lacks it."""
    tokens = TOKEN.findall(text)
    changes = SequenceMatcher(None, tokens, TOKEN.findall(other or ""), autojunk=False).get_opcodes()
    return [("".join(tokens[i:j]), tag != "equal") for tag, i, j, _, _ in changes if i < j]
