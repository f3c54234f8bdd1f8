"""The sign-off report as one HTML file: nothing is fetched, and it reads whole with scripts off."""

import re
from base64 import b64encode
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import cache
from hashlib import sha256
from itertools import groupby
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup

from feynman_harness.report import glossary, overview
from feynman_harness.report.causes import causes_of
from feynman_harness.report.fault_records import RaceSearch, RaceStep, SweepGrid
from feynman_harness.report.model import STATUSES, Check, ClauseResult, Report
from feynman_harness.report.statements import brief
from feynman_harness.report.text import one_line, printable, shorten

PARTS = Path(__file__).with_name("html_parts")
TOKEN = re.compile(r"[A-Za-z0-9_-]+|.", re.DOTALL)
# A paragraph whose second line rules off two columns, as a race's schedule does.
COLUMNS = re.compile(r"(^.*\n-+ \| -+$(?:\n.+)*)", re.MULTILINE)
TONES = {"PASS": "passed", "CONDITIONAL_PASS": "waived", "FAIL": "failed", "INCONCLUSIVE": "inconclusive"}


def render(report: Report) -> str:
    script = (PARTS / "report.js").read_text(encoding="utf-8")
    return _template().render(
        report=report,
        subject=report.subject,
        tone=TONES[report.verdict],
        is_partial=bool(report.partial or report.subject.scope),
        variants=overview.variants(report),
        work=overview.work_done(report),
        causes=causes_of(report),
        sweeps=overview.sweeps_of(report),
        race_of={id: race for race in report.races for id in _schedules(race)},
        script=Markup(script),
        # The page's policy lets this one script run, and so none that a service's text might smuggle in.
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


@cache
def _template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(PARTS),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "one_line": one_line,
        "shorten": shorten,
        "brief": brief,
        "schedules": _schedules,
        "blocks": _blocks,
        "words": lambda name: name.replace("_", " "),
        "grouped": "{:,}".format,
        "by_section": _by_section,
        "worst_first": _worst_first,
        "faults": _faults,
        "against": _against,
    }
    environment.globals |= {"plural": overview.plural, "LEVELS": glossary.LEVELS, "FAULTS": glossary.FAULTS}
    return environment.get_template("report.html")


def _shown(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _blocks(detail: str) -> list[tuple[str, bool]]:
    """The text in pieces, each with whether it is set in columns, which wrapping would scramble."""
    pieces = enumerate(COLUMNS.split(detail))
    return [(text.strip("\n"), index % 2 == 1) for index, text in pieces if text.strip()]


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
    """The grid's columns: the faults that were tried, in the glossary's order."""
    tried = dict.fromkeys(cell.fault for step in sweep.steps for cell in step.cells)
    return [fault for fault in glossary.FAULTS | tried if fault in tried]


def _schedules(race: RaceSearch) -> dict[str, list[RaceStep]]:
    """Each finding's schedule, by its id. A record that holds a single one holds that of its first finding."""
    if race.traces or not race.trace:
        return race.traces
    return {next(iter(race.findings), ""): race.trace}


def _against(text: str, other: str | None) -> list[tuple[str, bool]]:
    """`text` in pieces, each with whether `other` lacks it."""
    tokens = TOKEN.findall(text)
    changes = SequenceMatcher(None, tokens, TOKEN.findall(other or ""), autojunk=False).get_opcodes()
    return [("".join(tokens[i:j]), tag != "equal") for tag, i, j, _, _ in changes if i < j]
