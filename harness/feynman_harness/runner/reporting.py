"""Assembling the report of a run from its items' results."""

import subprocess
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version

from feynman_harness.report import verdict
from feynman_harness.report.model import (
    AcceptedCause,
    Check,
    ClauseResult,
    Finding,
    PartialRun,
    Report,
    Subject,
)
from feynman_harness.runner.catalogue import catalogue, contract_hash, is_required
from feynman_harness.runner.fingerprint import fingerprint
from feynman_harness.runner.job import Job, Selection
from feynman_harness.runner.runner import Results
from feynman_harness.target.pack import Pack
from feynman_harness.target.spec import Target, Waiver

LOST = "The process that ran this check ended before the check did."
CUT_SHORT = "The run was interrupted before this check ended."
DID_NOT_RECUR = (
    "The finding did not recur, but nothing shows that the service's files or settings have changed. It may "
    "depend on timing, or on what other checks left. `feynman stability --clause {clause}` repeats the check."
)


def assemble(
    command: str, job: Job, target: Target, packs: Sequence[Pack], results: Results, started: datetime
) -> Report:
    now = datetime.now(UTC)
    clauses = _judge_clauses(job.selection, target, packs, results)
    stability = verdict.count_flakes(clauses, job.seed) if command == "stability" else []
    items = sorted(results.items, key=lambda item: (item.item, item.repeat))
    required = {clause.id for clause in clauses if clause.required}
    found = [finding for item in items for finding in item.findings if finding.clause in required]
    accepted = _apply_accepted(job.selection, results, clauses, found)
    waivers = verdict.apply_waivers(clauses, _waivers_in_scope(job.selection, target, clauses), now.date())
    problems = [verdict.INTERRUPTED] * results.interrupted + results.problems
    partial = _partial_run(job.selection, target, packs, results, required)
    decision, reason = verdict.decide(clauses, problems, is_partial=bool(partial))
    findings: dict[str, Finding] = {}
    for finding in sorted(found, key=lambda finding: bool(finding.accepted)):
        findings.setdefault(finding.id, finding)
    attachments = [
        attachment for item in items if not item.repeat or item.findings for attachment in item.attachments
    ]
    blind_spots = [spot for item in items for spot in item.blind_spots]
    blind_spots += [spot for pack in packs for spot in pack.manifest.blind_spots]
    return Report(
        verdict=decision,
        reason=f"{reason} Partial run: {partial}." if partial else reason,
        command=command,
        started=started,
        seconds=round((now - started).total_seconds(), 1),
        subject=_subject(job, target, packs, results, has_findings=bool(findings)),
        clauses=clauses,
        findings=list(findings.values()),
        waivers=waivers,
        accepted=accepted,
        partial=partial,
        problems=problems,
        blind_spots=list(dict.fromkeys(blind_spots)),
        left_out=list(dict.fromkeys(text for item in items for text in item.left_out)),
        notices=list(dict.fromkeys(text for item in items for text in item.notices)),
        sweeps=[attachment for attachment in attachments if attachment.kind == "sweep"],
        races=[attachment for attachment in attachments if attachment.kind == "race"],
        shadows=[attachment for attachment in attachments if attachment.kind == "shadow"],
        migrations=[attachment for attachment in attachments if attachment.kind == "migration"],
        stability=stability,
    )


def _judge_clauses(
    selection: Selection, target: Target, packs: Sequence[Pack], results: Results
) -> list[ClauseResult]:
    checks: dict[str, list[Check]] = defaultdict(list)
    for check in (check for item in results.items for check in item.checks):
        checks[check.clause].append(check)
    finished = {(item.item, item.repeat) for item in results.items}
    for planned in results.plan or ():
        for id in planned.clauses if (planned.item, planned.repeat) not in finished else ():
            lost = Check(
                clause=id,
                name=planned.item,
                status="inconclusive",
                detail=CUT_SHORT if results.interrupted else LOST,
                repeat=planned.repeat,
            )
            checks[id].append(lost)
    for check in checks[selection.replayed_clause or ""] if selection.must_recur else ():
        if check.status == "passed":
            check.status, check.detail = "inconclusive", DID_NOT_RECUR.format(clause=check.clause)
    known, owed = catalogue(target, packs), _owed(selection, target, packs)
    for pattern in (
        () if selection.shard else selection.clauses
    ):  # what was asked for by name is not left out in silence
        named = {id for id in known if verdict.matches_any(id, [pattern])}
        if not any(checks[id] for id in named):
            owed |= named
    return [
        verdict.judge_clause(clause, checks[id], required=is_required(clause, target))
        for id, clause in known.items()
        if checks[id] or id in owed
    ]


def _owed(selection: Selection, target: Target, packs: Sequence[Pack]) -> set[str]:
    """The clauses that this run must account for even if no check of them ran."""
    if selection.replayed_clause:
        return {selection.replayed_clause}
    if selection.shard:
        return set()  # another shard may have their checks, and the merge accounts for them
    if selection.fixture in ("shadow", "migration"):
        return set()
    ids = [
        rule.id
        for rule in (target.rules_for(*selection.operations) if selection.operations else target.rules)
    ]
    if not (selection.fixture or selection.operations):
        ids += [clause.id for pack in packs[1:] for clause in pack.clauses]
    return {id for id in ids if verdict.matches_any(id, selection.clauses or ["*"])}


def _partial_run(
    selection: Selection, target: Target, packs: Sequence[Pack], results: Results, judged: set[str]
) -> PartialRun | None:
    if selection == Selection():
        return None
    known = catalogue(target, packs)
    in_full_run = _owed(Selection(), target, packs).union(results.passed_over)
    return PartialRun(
        clauses_run=len(judged),
        left_out=[id for id in known if id in in_full_run - judged and is_required(known[id], target)],
        in_part=[id for id in known if id in judged and (selection.focus or id in results.passed_over)],
    )


def _apply_accepted(
    selection: Selection, results: Results, clauses: Sequence[ClauseResult], findings: Sequence[Finding]
) -> list[AcceptedCause]:
    """A replay shows the bare finding. Only a run that judged a clause in full can tell that an entry is stale."""
    if selection.item:
        return []
    is_full = selection == Selection() and not results.interrupted and not results.problems
    in_doubt = {
        clause.id.lower()
        for clause in clauses
        if not clause.checks
        or any(check.status in ("inconclusive", "not_checked") for check in clause.checks)
    }
    applied = verdict.apply_accepted(clauses, findings, results.accepted)
    return [
        entry for entry in applied if entry.findings or (is_full and entry.clause.lower() not in in_doubt)
    ]


def _waivers_in_scope(selection: Selection, target: Target, clauses: Sequence[ClauseResult]) -> list[Waiver]:
    """A replay shows the bare finding, and a partial run cannot tell that a waiver of another part is unused."""
    if selection.item:
        return []
    if selection == Selection():
        return target.waivers
    return [w for w in target.waivers if any(verdict.matches_any(clause.id, w.clause) for clause in clauses)]


def _subject(
    job: Job, target: Target, packs: Sequence[Pack], results: Results, *, has_findings: bool
) -> Subject:
    selection = job.selection
    scope = [
        selection.fixture and f"only the {selection.fixture} checks",
        selection.clauses and f"only clauses matching {', '.join(selection.clauses)}",
        selection.operations and f"only the operations {', '.join(selection.operations)}",
        selection.shard and "only shard {} of {}".format(*selection.shard),
        selection.item and f"only {selection.item}",
    ]
    return Subject(
        target=target.name,
        target_file=job.target,
        variant=job.variant,
        commit=_commit(target),
        fingerprint=fingerprint(target, job.variant) if has_findings else None,
        harness_version=version("feynman-signoff"),
        postgres_version=results.postgres_version,
        packs=[pack.name for pack in packs[1:]],
        contract_hash=contract_hash(target, packs),
        seed=job.seed,
        scope="; ".join(part for part in scope if isinstance(part, str)),
        arguments=job.arguments,
    )


def _commit(target: Target) -> str | None:
    if (
        "site-packages" in target.path.parts
    ):  # the repository around a virtual environment is not the target's
        return None
    describe = [
        "git",
        "describe",
        "--always",
        "--abbrev=12",
        "--exclude=*",
        "--dirty= with uncommitted changes",
    ]
    try:
        return subprocess.run(
            describe, cwd=target.folder, capture_output=True, text=True, check=True
        ).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
