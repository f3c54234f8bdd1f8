"""Sweeps and race searches as evidence: checks, findings, a grid and a trace."""

import textwrap
from collections.abc import Iterable, Sequence
from itertools import groupby, zip_longest

from pydantic import JsonValue

from feynman_harness.checks.examination import Confirmed, Examination
from feynman_harness.checks.race import RaceSearch
from feynman_harness.checks.sweep import Sweep
from feynman_harness.masking import Secrets
from feynman_harness.oracles.violation import Effect, Violation
from feynman_harness.report import fault_records as records
from feynman_harness.report.evidence import Evidence
from feynman_harness.report.record import Status
from feynman_harness.report.statements import brief
from feynman_harness.report.text import shorten
from feynman_harness.trial.history import History, TracedStep
from feynman_harness.trial.plans import Injection, Pause, Plan, Schedule
from feynman_harness.values import parse_body, to_json

COLUMN = 44
LONGEST_SQL, LONGEST_TRACED_SQL = 150, 170
LONGEST_DETAIL, LONGEST_ROW, MOST_ROWS, MOST_RECORDED = 4000, 400, 10, 200


def report_sweep(evidence: Evidence, name: str, sweep: Sweep, clauses: Sequence[str]) -> None:
    examination = sweep.examination
    seen = {one: examination.violations(record) for one, record in sweep.records.items()}
    for finding in examination.findings:  # one that adds up over several faults is in no single record
        if len(finding.plans) > 1 and isinstance(last := finding.plans[-1], Injection):
            seen[last] = [*seen.get(last, ()), finding.violation]
    ids: list[tuple[Violation, str]] = []
    for finding in examination.findings:
        alike = [one for one, found in seen.items() if any(v.marks & finding.violation.marks for v in found)]
        others = "".join(f"\n  {_brief(one)}" for one in alike if one not in finding.plans)
        also = f"Also seen, but not tried again on a new service:{others}" if others and finding.plans else ""
        ids.append((finding.violation, _report(evidence, name, examination, finding, after=also)))
    tried = [one for one in sweep.injections if one in seen or one in sweep.doubts]
    steps = []
    for point, injections in groupby(tried, lambda one: one.point):
        row = records.SweepStep(sql=point.label, occurrence=point.nth)
        for one in injections:
            broken = seen.get(one, [])
            is_open = one in sweep.doubts or (broken and _may_be_slow(sweep, one, broken))
            status: Status = "inconclusive" if is_open else "failed" if broken else "passed"
            detail = "\n".join(f"{v.clause}: {v.what}" for v in broken) or sweep.doubts.get(one, "")
            findings = [id for violation, id in ids if any(v.marks & violation.marks for v in broken)]
            row.cells.append(
                records.SweepCell(fault=one.fault, status=status, detail=detail, findings=findings)
            )
        steps.append(row)
    evidence.attach(records.SweepGrid(operation=name, steps=steps, equivalent=len(sweep.equivalent)))
    for point in (*examination.baseline.incidental, *sweep.dropped):
        evidence.blind_spot(f"{name}: not swept, since few clean runs have it: {point.label}")
    for sql in sorted(examination.baseline.pace.background.heartbeats):
        evidence.blind_spot(f"Not swept, since it also writes while the service is idle: {sql}")
    extent = f"{len(tried)} faults at {len(steps)} steps"
    _close(evidence, name, clauses, examination, list(sweep.doubts.values()), extent)


def _may_be_slow(sweep: Sweep, injection: Injection, broken: Sequence[Violation]) -> bool:
    """Once a cause has its finding, other faults that look the same get only a short wait, and may be innocent."""
    record = sweep.records.get(injection, ())
    return bool(record) and record[0].was_impatient and all(violation.may_heal for violation in broken)


def report_race(
    evidence: Evidence, name: str, sides: tuple[str, str], search: RaceSearch, clauses: Sequence[str]
) -> None:
    examination = search.examination
    is_doubtful = search.doubts or examination.unrepeatable
    status: Status = "failed" if examination.findings else "inconclusive" if is_doubtful else "passed"
    record = records.RaceSearch(
        name=name, sides=sides, status=status, schedules=search.schedules, preemption_bound=search.preemptions
    )
    for finding in sorted(examination.findings, key=lambda finding: finding.violation.clause):
        trace = finding.history.interleaving.trace
        id = _report(
            evidence, name, examination, finding, sides, before=two_columns(sides, trace) if trace else ""
        )
        record.traces[id] = [records.RaceStep(side=1 if s.side else 0, sql=s.sql, note=s.note) for s in trace]
        record.trace = record.trace or record.traces[id]
        record.findings.append(id)
    evidence.attach(record)
    _close(evidence, name, clauses, examination, search.doubts, f"{search.schedules} schedules")


def two_columns(sides: tuple[str, str], trace: Sequence[TracedStep]) -> str:
    def rows(left: Sequence[str], right: Sequence[str]) -> list[str]:
        return [f"{a:<{COLUMN}} | {b}".rstrip() for a, b in zip_longest(left, right, fillvalue="")]

    lines = rows([sides[0]], [sides[1]]) + rows(["-" * COLUMN], ["-" * COLUMN])
    for step in trace:
        text = _brief(step.sql, LONGEST_TRACED_SQL) + f" [{step.note}]" * bool(step.note)
        wrapped = textwrap.wrap(text, COLUMN, subsequent_indent="  ")
        lines += rows([], wrapped) if step.side else rows(wrapped, [])
    return "\n".join(lines)


def _report(
    evidence: Evidence,
    name: str,
    examination: Examination,
    finding: Confirmed,
    sides: tuple[str, str] = ("A", "B"),
    *,
    before: str = "",
    after: str = "",
) -> str:
    violation, secrets = finding.violation, examination.trials.service.lab.secrets
    circumstance, focus = _circumstance(finding, sides)
    detail = shorten(secrets.mask(violation.detail), LONGEST_DETAIL)
    answers = _answers(finding.history, sides) if violation.places else ""
    check = "race" if isinstance(finding.history.plan, Schedule | Pause) else "sweep"
    found = evidence.failed(
        violation.clause,
        f"{name}, {circumstance}. {violation.what}",
        "\n\n".join(filter(None, [before, detail, answers, after])),
        name=name,
        focus={"of": name, **focus},
        harm=violation.harm,
        cause=f"{name}: {'; '.join(sorted(violation.places)) or (f'in a {check}' if finding.plans else 'no fault')}",
        operation=name,
        missing=_lines(violation.missing, secrets),
        extra=_lines(violation.extra, secrets),
    )
    found.history = _as_json(finding.history, secrets)
    return found.id


def _as_json(history: History, secrets: Secrets) -> dict[str, JsonValue]:
    def shown(text: str | bytes | None) -> JsonValue:
        value = text and parse_body(text.encode() if isinstance(text, str) else text)
        return None if text is None else shorten(to_json(secrets.mask_within(value)), LONGEST_DETAIL)

    return {
        "answers": [
            [{"status": attempt.status, "body": shown(attempt.text)} for attempt in attempts[:MOST_ROWS]]
            for attempts in history.attempts
        ],
        "steps": [
            {"step": step.sql, "wrote": step.wrote, "rows": step.rows, "error": step.error}
            for step in history.steps[:MOST_RECORDED]
        ],
        "changes": [
            {"table": change.table, "before": shown(change.before), "after": shown(change.after)}
            for change in history.changes[:MOST_RECORDED]
        ],
        "calls": [
            {"to": call.upstream, "request": f"{call.method} {call.path}", "accepted": call.accepted}
            for call in history.calls[:MOST_RECORDED]
        ],
    }


def _circumstance(finding: Confirmed, sides: tuple[str, str]) -> tuple[str, dict[str, JsonValue]]:
    """In words, and as a replay needs it."""
    plan: Plan | None = finding.plans[-1] if finding.plans else None
    if isinstance(plan, Injection):
        focus: dict[str, JsonValue] = {"step": plan.point.id, "fault": plan.fault.value}
        if earlier := [one for one in finding.plans[:-1] if isinstance(one, Injection)]:
            focus["after"] = [[one.point.id, one.fault.value] for one in earlier]
        return f"with {_brief(plan)}" + f", after {len(earlier)} other faults" * bool(earlier), focus
    if isinstance(plan, Pause):
        moment = "before" if plan.precedes_step else "after"
        return f"with the request stopped {moment} {_brief(plan.point.label)}", {"pause": plan.id}
    if isinstance(plan, Schedule):
        switches = finding.history.interleaving.switches
        order = "one after the other"
        if switches:
            order = f"with {sides[switches[-1].side]} stopped before {_brief(switches[-1].sql)}"
        return order, {"first": plan.first, "switches": [switch.id for switch in switches]}
    return "with no fault at all", {"fault": "none"}


def _answers(history: History, sides: tuple[str, str]) -> str:
    lines = []
    for side, attempts in zip(history.sides, history.attempts, strict=True):
        statuses = [str(status or "none") for status, _ in groupby(attempt.status for attempt in attempts)]
        lines.append(f"Answers{f' to {sides[side]}' * (len(history.sides) > 1)}: {', then '.join(statuses)}")
    return "\n".join(lines)


def _lines(effects: Iterable[Effect], secrets: Secrets) -> list[str]:
    lines = [
        f"{place}: {shorten(to_json(secrets.mask_within(value, place.rpartition('.')[2])), LONGEST_ROW)}"
        for place, value in effects
    ]
    return lines if len(lines) <= MOST_ROWS else [*lines[:MOST_ROWS], f"… and {len(lines) - MOST_ROWS} more"]


def _brief(sql: object, width: int = LONGEST_SQL) -> str:
    """Verb, table and condition. If that is still too long, both ends say more than the middle."""
    text = brief(str(sql))
    return text if len(text) <= width else f"{text[: width * 3 // 5]} … {text[-width * 2 // 5 :]}"


def _close(
    evidence: Evidence,
    name: str,
    clauses: Sequence[str],
    examination: Examination,
    doubts: Sequence[str],
    extent: str,
) -> None:
    """Whatever was not tried could have broken any clause."""
    failed = {finding.violation.clause for finding in examination.findings}
    known = {mark for finding in examination.findings for mark in finding.violation.marks}
    seen_once = {
        v.clause: (plan, v) for plan, v in reversed(examination.unrepeatable) if not v.marks <= known
    }
    for clause in dict.fromkeys([*clauses, *seen_once]):
        if clause in seen_once:
            plan, violation = seen_once[clause]
            where = f" after {_brief(plan)}" if isinstance(plan, Injection) else ""
            seen = f"Seen once{where}, but never again on a new service. {violation.what}\n{violation.detail}"
            evidence.inconclusive(clause, f"{name}: {seen}".rstrip(), name=name)
        elif doubts:
            evidence.inconclusive(clause, f"{name}: {doubts[0]}", name=f"{name} (in part)")
        elif clause not in failed and clause not in examination.excused:
            evidence.passed(clause, f"{name}: {extent}", name=name)
