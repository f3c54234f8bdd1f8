"""From checks to clause statuses, through waivers, to the verdict. Doubt never becomes a pass."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from fnmatch import fnmatchcase

from feynman_harness.report.model import (
    AcceptedCause,
    Change,
    Check,
    ClauseResult,
    Comparison,
    Finding,
    Report,
    Stability,
    WaiverResult,
)
from feynman_harness.report.record import Status, Verdict
from feynman_harness.target.accepted import Accepted
from feynman_harness.target.pack import Clause
from feynman_harness.target.spec import Waiver

EXIT_STATUS: dict[Verdict, int] = {"PASS": 0, "CONDITIONAL_PASS": 0, "FAIL": 1, "INCONCLUSIVE": 3}
WORST_FIRST: tuple[Status, ...] = ("failed", "inconclusive", "not_checked", "passed")
ACCEPTED = "Every cause of its failures is accepted."
NOT_OPTED_IN = "A convention of the reference engine. Set `conventions = true` to check it."
INTERRUPTED = "The run was interrupted, so this report holds only the checks that had ended by then."
NEVER_TRIGGERED = "No check of this clause ran."


def matches_any(clause_id: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(clause_id.lower(), pattern.lower()) for pattern in patterns)


def judge_clause(clause: Clause, checks: Sequence[Check], *, required: bool) -> ClauseResult:
    """A clause is as good as its worst check."""
    facts = clause.model_dump(exclude={"covers"})
    if not required or not checks:
        reason = NEVER_TRIGGERED if required else NOT_OPTED_IN
        return ClauseResult(**facts, required=required, status="not_checked", reason=reason)
    worst = min(checks, key=lambda check: WORST_FIRST.index(check.status))
    reason = "" if worst.status == "passed" else worst.detail
    ordered = sorted(checks, key=lambda check: (check.name, check.repeat))
    return ClauseResult(**facts, status=worst.status, reason=reason, checks=ordered)


def apply_accepted(
    clauses: Sequence[ClauseResult], findings: Sequence[Finding], entries: Sequence[Accepted]
) -> list[AcceptedCause]:
    """Waive the checks whose cause is accepted. Any other failure or doubt of the same clause still stands."""
    results = []
    for entry in entries:
        excused = [finding for finding in findings if entry.excuses(finding.clause, finding.cause)]
        for finding in excused:
            finding.accepted = entry.reason
        ids = list(dict.fromkeys(finding.id for finding in excused))
        results.append(AcceptedCause(**entry.model_dump(exclude={"date"}), since=entry.date, findings=ids))
    # A repeated check can fail in one place, and so under one id, for two causes.
    accepted = {f.id for f in findings if f.accepted} - {f.id for f in findings if not f.accepted}
    for clause in clauses:
        waived = [check for check in clause.checks if check.status == "failed" and check.finding in accepted]
        for check in waived:
            check.status = "waived"
        if waived:
            standing = [check for check in clause.checks if check.status not in ("passed", "waived")]
            worst = min(standing, key=lambda check: WORST_FIRST.index(check.status), default=None)
            clause.status, clause.reason = (worst.status, worst.detail) if worst else ("waived", ACCEPTED)
    return results


def apply_waivers(
    clauses: Sequence[ClauseResult], waivers: Sequence[Waiver], today: date
) -> list[WaiverResult]:
    """Mark what the waivers cover as waived. A waiver holds through the day that it names."""
    results = []
    for waiver in waivers:
        result = WaiverResult(**waiver.model_dump(), state="expired" if waiver.expires < today else "unused")
        for clause in clauses:
            blocks = clause.required and clause.status not in ("passed", "waived")
            if blocks and result.state != "expired" and matches_any(clause.id, waiver.clause):
                clause.reason = f"Waived while {clause.status.replace('_', ' ')}: {clause.reason}"
                clause.status = "waived"
                result.state = "applied"
                result.waived.append(clause.id)
        results.append(result)
    return results


def decide(
    clauses: Sequence[ClauseResult], problems: Sequence[str], *, is_partial: bool = False
) -> tuple[Verdict, str]:
    """The verdict, and one sentence that says why."""
    required = [clause for clause in clauses if clause.required]

    def having(*statuses: Status) -> int:
        return sum(clause.status in statuses for clause in required)

    def share(count: int) -> str:
        return f"{count} of {len(required)} {'selected' if is_partial else 'required'} clauses"

    if failed := having("failed"):
        return "FAIL", f"{share(failed)} failed."
    if problems:
        return (
            "INCONCLUSIVE",
            "The run was interrupted." if INTERRUPTED in problems else "The run itself went wrong.",
        )
    if doubtful := having("inconclusive", "not_checked"):
        return "INCONCLUSIVE", f"{share(doubtful)} could not be judged."
    if not any(
        check.status in ("passed", "failed", "waived") for clause in required for check in clause.checks
    ):
        return "INCONCLUSIVE", "Nothing was checked. Give the target contracts, or operations and rules."
    if waived := having("waived"):
        return "CONDITIONAL_PASS", f"{share(len(required) - waived)} passed; the rest are waived or accepted."
    return "PASS", f"{share(len(required))} passed."


def count_flakes(clauses: Sequence[ClauseResult], first_seed: int) -> list[Stability]:
    rows = []
    for clause in clauses:
        went_wrong: dict[int, bool] = defaultdict(bool)
        for check in clause.checks:
            if check.status != "not_checked":
                went_wrong[check.repeat] |= check.status != "passed"
        seeds = sorted(first_seed + repeat for repeat, wrong in went_wrong.items() if wrong)
        if went_wrong:
            rows.append(Stability(clause=clause.id, runs=len(went_wrong), failures=len(seeds), seeds=seeds))
    return rows


def compare(earlier: Report, report: Report) -> Comparison:
    before = {clause.id: clause.status for clause in earlier.clauses}
    after = {clause.id: clause.status for clause in report.clauses}
    return Comparison(
        started=earlier.started,
        verdict=earlier.verdict,
        commit=earlier.subject.commit,
        contract_changed=earlier.subject.contract_hash != report.subject.contract_hash,
        changes=[
            Change(clause=clause, before=before.get(clause), after=after.get(clause))
            for clause in after | before
            if before.get(clause) != after.get(clause)
        ],
    )
