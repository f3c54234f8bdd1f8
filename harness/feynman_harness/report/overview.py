"""What a run was about and how much it did, worded once for all formats."""

from collections import defaultdict

from feynman_harness.report.fault_records import RaceSearch, SweepGrid, SweepStep
from feynman_harness.report.model import STATUSES, Report


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def variants(report: Report) -> str:
    """Such as `variant legacy`. Empty when the target ran as its [service] table says."""
    compared = dict.fromkeys(f"{shadow.old} against {shadow.new}" for shadow in report.shadows)
    if report.subject.variant:
        return f"variant {report.subject.variant}"
    if report.command == "migration" and report.migrations:
        return f"variants {report.migrations[0].old} to {report.migrations[0].new}"
    return f"variants {', '.join(compared)}" if compared and report.command == "shadow" else ""


def headline(report: Report) -> str:
    """The verdict with all that qualifies it, in one line."""
    subject = ", ".join(filter(None, [report.subject.target, variants(report)]))
    return f"{report.verdict}: {report.reason} Judged: {subject}."


def sweeps_of(report: Report) -> list[SweepGrid]:
    """One grid for each operation, though several checks may each have injected some of its faults."""
    operations: dict[str, dict[tuple[str, int], SweepStep]] = defaultdict(dict)
    for sweep in sorted(report.sweeps, key=lambda sweep: -len(sweep.steps)):  # the longest gives the order
        steps = operations[sweep.operation]
        for step in sweep.steps:
            merged = steps.setdefault((step.sql, step.occurrence), step.model_copy(update={"cells": []}))
            merged.cells += step.cells
    for step in (step for steps in operations.values() for step in steps.values()):
        worst_last = sorted(
            step.cells, key=lambda cell: (cell.status != "passed", -STATUSES.index(cell.status))
        )
        worst = {cell.fault: cell for cell in worst_last}
        step.cells = [worst[fault] for fault in dict.fromkeys(cell.fault for cell in step.cells)]
    grids = {sweep.operation: sweep for sweep in report.sweeps}
    for sweep in report.sweeps:
        grids[sweep.operation] = max(grids[sweep.operation], sweep, key=lambda grid: grid.equivalent)
    return [
        grid.model_copy(update={"steps": list(operations[name].values())}) for name, grid in grids.items()
    ]


def work_done(report: Report) -> dict[str, str]:
    """A line for each kind of work that the run did. Each thing is counted once, however often it was repeated."""
    checks = [check for clause in report.clauses for check in clause.checks]
    decided = [check for check in checks if check.status not in ("inconclusive", "not_checked")]
    work = {
        "Checks": f"{plural(len(decided), 'check')} of {plural(len({c.clause for c in decided}), 'clause')}"
    }
    if len(decided) < len(checks):
        work["Checks"] += f", and {len(checks) - len(decided):,} that proved nothing"
    if sweeps := sweeps_of(report):
        steps = [step for sweep in sweeps for step in sweep.steps]
        faults = plural(sum(len(step.cells) for step in steps), "fault")
        work["Crash sweeps"] = (
            f"{faults} at {plural(len(steps), 'step')} of {plural(len(sweeps), 'operation')}"
        )
    if races := _longest_searches(report.races):
        schedules = plural(sum(race.schedules for race in races), "schedule")
        work["Races"] = f"{schedules} of {plural(len(races), 'pair')}"
    if report.shadows:
        work["Old against new"] = "; ".join(
            dict.fromkeys(
                f"{plural(run.cases, 'case')}, {run.old} against {run.new}: {run.same:,} the same, "
                f"{run.expected:,} as expected, {run.different:,} different"
                for run in report.shadows
            )
        )
    for run in report.migrations:
        statements = sum(statement.count for statement in run.statements) + run.more_statements
        work["Schema migration"] = (
            f"{plural(statements, 'statement')} on {plural(run.rows, 'row')}, {run.old} to {run.new}, "
            f"with {plural(len(run.interruptions), 'interruption')}"
        )
    return work


def _longest_searches(races: list[RaceSearch]) -> list[RaceSearch]:
    ordered = sorted(races, key=lambda race: race.schedules)
    return list({(race.name, race.sides): race for race in ordered}.values())
