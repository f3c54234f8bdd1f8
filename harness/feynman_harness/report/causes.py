"""Findings grouped by cause and ranked by harm: the order in which every format shows them."""

from collections import defaultdict
from dataclasses import dataclass
from typing import get_args

from feynman_harness.report.model import ClauseResult, Finding, Report
from feynman_harness.report.record import Harm
from feynman_harness.report.text import one_line, shorten

WORST_FIRST: tuple[Harm, ...] = get_args(Harm)
MOST_ROWS = 8
HARM_IN_WORDS: dict[Harm, str] = {
    "lost": "lost data",
    "partial": "half-done work",
    "doubled": "doubled or extra",
    "not serial": "race",
    "rule": "broken rule",
    "blocking": "blocked writes",
    "error": "server error",
    "status": "changed status",
    "removed": "missing field",
    "value": "changed value",
    "order": "changed order",
    "added": "added field",
}


@dataclass
class Cause:
    clause: ClauseResult
    findings: list[Finding]
    """The worst comes first, and stands for the others."""

    @property
    def lead(self) -> Finding:
        return self.findings[0]

    @property
    def harm(self) -> str:
        return HARM_IN_WORDS.get(self.lead.harm, "")

    @property
    def is_excused(self) -> bool:
        """Accepted, or under a clause that is waived."""
        return bool(self.lead.accepted) or self.clause.status == "waived"


def causes_of(report: Report) -> list[Cause]:
    """Those that block the verdict come first. Findings that name no cause are grouped by their summary."""
    clauses = {clause.id: clause for clause in report.clauses}
    groups: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in sorted(report.findings, key=lambda finding: WORST_FIRST.index(finding.harm)):
        groups[finding.clause, finding.cause or finding.summary].append(finding)
    causes = [Cause(clauses[clause], findings) for (clause, _), findings in groups.items()]
    return sorted(
        causes, key=lambda cause: (cause.is_excused, WORST_FIRST.index(cause.lead.harm), cause.clause.id)
    )


def open_causes(report: Report) -> list[Cause]:
    return [cause for cause in causes_of(report) if not cause.is_excused]


def worth_telling_in_full(causes: list[Cause], for_each_clause: int, most: int) -> list[Cause]:
    """The worst few of each clause, so that one clause with many causes does not crowd out the others."""
    seen: dict[str, int] = defaultdict(int)
    chosen = []
    for cause in causes:
        seen[cause.clause.id] += 1
        if seen[cause.clause.id] <= for_each_clause:
            chosen.append(cause)
    return chosen[:most]


def evidence_text(finding: Finding, limit: int) -> str:
    """The rows that are missing or extra, and then the detail, for the formats that are plain text."""
    lines = []
    for label, rows in (("Missing", finding.missing), ("Extra", finding.extra)):
        lines += [f"{label}: {one_line(row, 400)}" for row in rows[:MOST_ROWS]]
        if rows[MOST_ROWS:]:
            lines.append(f"{label}: {len(rows) - MOST_ROWS} more")
    return "\n".join(filter(None, [*lines, shorten(finding.detail, limit)]))
