"""Sweeps and race searches as evidence: checks, findings, a grid and a trace."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from itertools import groupby, zip_longest

from pydantic import JsonValue

from feynman_harness.faults.injection import Cell
from feynman_harness.faults.judge import Breach
from feynman_harness.faults.race import Search
from feynman_harness.faults.runs import Runs
from feynman_harness.faults.sweep import Sweep
from feynman_harness.report.evidence import Evidence
from feynman_harness.report.fault_records import RaceSearch, RaceStep, SweepCell, SweepGrid, SweepStep
from feynman_harness.report.record import Status

NO_FAULT: dict[str, JsonValue] = {"fault": "none"}
COLUMN = 44
LONGEST_SQL, LONGEST_TRACED_SQL = 150, 170
CAST_OF_A_VALUE = re.compile(r"(?<=\?)::\w+( WITH(OUT)? TIME ZONE)?(\[\])?", re.IGNORECASE)


def report_clean_run(evidence: Evidence, name: str, breaches: Mapping[str, Breach]) -> None:
    for clause, breach in breaches.items():
        summary = f"{name}, with no fault at all. {breach.what}"
        evidence.failed(clause, summary, breach.detail, name=name, focus={"of": name, **NO_FAULT})


def report_sweep(evidence: Evidence, name: str, sweep: Sweep, clauses: Sequence[str]) -> None:
    ids = {}
    for clause, cell in sweep.findings.items():
        breach = sweep.results[cell][clause]
        others = [_brief(c) for c in sweep.results if c != cell and clause in _counted(sweep, c)]
        detail = "\n".join(
            [
                breach.detail,
                *["\nAlso seen, but not tried again on a new service:"] * bool(others),
                *(f"  {o}" for o in others),
            ]
        )
        summary = f"{name}, with {_brief(cell)}. {breach.what}"
        focus = {"of": name, "step": cell.point.id, "fault": cell.fault.value}
        ids[clause] = evidence.failed(clause, summary, detail, name=name, focus=focus).id
    tried = [cell for cell in sweep.cells if cell in sweep.results or cell in sweep.doubts]
    steps = []
    for point, cells in groupby(tried, lambda cell: cell.point):
        row = SweepStep(sql=point.label, occurrence=point.nth)
        for cell in cells:
            broken = _counted(sweep, cell)
            status: Status = "failed" if broken else "inconclusive" if cell in sweep.doubts else "passed"
            detail = "\n".join(f"{c}: {breach.what}" for c, breach in broken.items()) or sweep.doubts.get(
                cell, ""
            )
            findings = [ids[clause] for clause in broken if clause in ids]
            row.cells.append(SweepCell(fault=cell.fault, status=status, detail=detail, findings=findings))
        steps.append(row)
    evidence.attach(SweepGrid(operation=name, steps=steps))
    extent = f"{len(tried)} faults at {len(steps)} steps"
    _close(evidence, name, clauses, sweep.runs, list(sweep.doubts.values()), extent)


def report_race(
    evidence: Evidence, name: str, sides: tuple[str, str], search: Search, clauses: Sequence[str]
) -> None:
    is_doubtful = search.doubts or search.runs.witnessed
    status: Status = "failed" if search.runs.failed else "inconclusive" if is_doubtful else "passed"
    record = RaceSearch(
        name=name,
        sides=sides,
        status=status,
        schedules=search.schedules,
        preemption_bound=search.terms.preemptions,
    )
    for clause, outcome in sorted(search.findings.items()):
        breach, first, switches = outcome.breaches[clause], outcome.schedule.first, outcome.course.switches
        order = "one after the other"
        if switches:
            order = f"with {sides[switches[-1].side]} stopped before {_brief(switches[-1].sql)}"
        detail = f"{two_columns(sides, outcome.course.trace)}\n\n{breach.detail}".rstrip()
        focus: dict[str, JsonValue] = {"of": name, "first": first, "switches": [s.id for s in switches]}
        finding = evidence.failed(clause, f"{name}, {order}. {breach.what}", detail, name=name, focus=focus)
        record.trace = record.trace or outcome.course.trace
        record.findings.append(finding.id)
    evidence.attach(record)
    _close(evidence, name, clauses, search.runs, search.doubts, f"{search.schedules} schedules")


def two_columns(sides: tuple[str, str], trace: Sequence[RaceStep]) -> str:
    def rows(left: Sequence[str], right: Sequence[str]) -> list[str]:
        return [f"{a:<{COLUMN}} | {b}".rstrip() for a, b in zip_longest(left, right, fillvalue="")]

    lines = rows([sides[0]], [sides[1]]) + rows(["-" * COLUMN], ["-" * COLUMN])
    for step in trace:
        text = _brief(step.sql, LONGEST_TRACED_SQL) + f" [{step.note}]" * bool(step.note)
        wrapped = textwrap.wrap(text, COLUMN, subsequent_indent="  ")
        lines += rows([], wrapped) if step.side else rows(wrapped, [])
    return "\n".join(lines)


def _brief(sql: object, width: int = LONGEST_SQL) -> str:
    """Both ends say more than the list of columns between them."""
    text = CAST_OF_A_VALUE.sub("", str(sql))
    return text if len(text) <= width else f"{text[: width * 3 // 5]} … {text[-width * 2 // 5 :]}"


def _counted(sweep: Sweep, cell: Cell) -> dict[str, Breach]:
    """Every retry of a write with no transaction passes through the bad state. Blame the faults that left it."""

    def is_shown_better(clause: str) -> bool:
        return clause not in sweep.findings or not sweep.results[sweep.findings[clause]][clause].in_passing

    breaches = sweep.results.get(cell, {})
    return {c: breach for c, breach in breaches.items() if not (breach.in_passing and is_shown_better(c))}


def _close(
    evidence: Evidence, name: str, clauses: Sequence[str], runs: Runs, doubts: Sequence[str], extent: str
) -> None:
    """Whatever was not tried could have broken any clause."""
    failed = {check.clause for check in evidence.result.checks if check.status == "failed"}
    for clause in dict.fromkeys([*clauses, *runs.witnessed]):
        if clause not in failed and (breach := runs.witnessed.get(clause)):
            seen = f"Seen once, but never again on a new service. {breach.what}\n{breach.detail}"
            evidence.inconclusive(clause, f"{name}: {seen}".rstrip(), name=name)
        elif doubts:
            evidence.inconclusive(clause, f"{name}: {doubts[0]}", name=f"{name} (in part)")
        elif clause not in failed:
            evidence.passed(clause, f"{name}: {extent}", name=name)
