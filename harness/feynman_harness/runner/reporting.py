"""Assembling the report of a run from its items' results."""

import subprocess
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version

from feynman_harness.report import verdict
from feynman_harness.report.model import Check, ClauseResult, Report, Subject
from feynman_harness.runner.catalogue import catalogue, contract_hash, is_required
from feynman_harness.runner.fingerprint import fingerprint
from feynman_harness.runner.job import Job, Selection
from feynman_harness.runner.runner import Results
from feynman_harness.target.pack import Pack
from feynman_harness.target.spec import Target, Waiver

LOST = "The process that ran this check ended before the check did."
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
    waivers = verdict.apply_waivers(clauses, _waivers_in_scope(job.selection, target, clauses), now.date())
    decision, reason = verdict.decide(clauses, results.problems)
    items = sorted(results.items, key=lambda item: (item.item, item.repeat))
    required = {clause.id for clause in clauses if clause.required}
    findings = {f.id: f for item in reversed(items) for f in reversed(item.findings) if f.clause in required}
    attachments = [
        attachment for item in items if not item.repeat or item.findings for attachment in item.attachments
    ]
    blind_spots = [spot for item in items for spot in item.blind_spots]
    blind_spots += [spot for pack in packs for spot in pack.manifest.blind_spots]
    return Report(
        verdict=decision,
        reason=reason,
        command=command,
        started=started,
        seconds=round((now - started).total_seconds(), 1),
        subject=_subject(job, target, packs, has_findings=bool(findings)),
        clauses=clauses,
        findings=list(reversed(findings.values())),
        waivers=waivers,
        problems=results.problems,
        blind_spots=list(dict.fromkeys(blind_spots)),
        left_out=list(dict.fromkeys(text for item in items for text in item.left_out)),
        notices=list(dict.fromkeys(text for item in items for text in item.notices)),
        sweeps=[attachment for attachment in attachments if attachment.kind == "sweep"],
        races=[attachment for attachment in attachments if attachment.kind == "race"],
        shadows=[attachment for attachment in attachments if attachment.kind == "shadow"],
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
                clause=id, name=planned.item, status="inconclusive", detail=LOST, repeat=planned.repeat
            )
            checks[id].append(lost)
    for check in checks[selection.replayed_clause or ""] if selection.must_recur else ():
        if check.status == "passed":
            check.status, check.detail = "inconclusive", DID_NOT_RECUR.format(clause=check.clause)
    known, owed = catalogue(target, packs), _owed(selection, target, packs)
    for pattern in selection.clauses:  # what was asked for by name is not left out in silence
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
    if selection.fixture == "shadow":
        return set()
    ids = [rule.id for rule in target.rules]
    if not selection.fixture:
        ids += [clause.id for pack in packs[1:] for clause in pack.clauses]
    return {id for id in ids if verdict.matches_any(id, selection.clauses or ["*"])}


def _waivers_in_scope(selection: Selection, target: Target, clauses: Sequence[ClauseResult]) -> list[Waiver]:
    """A replay shows the bare finding, and a partial run cannot tell that a waiver of another part is unused."""
    if selection.item:
        return []
    if selection == Selection():
        return target.waivers
    return [w for w in target.waivers if any(verdict.matches_any(clause.id, w.clause) for clause in clauses)]


def _subject(job: Job, target: Target, packs: Sequence[Pack], *, has_findings: bool) -> Subject:
    selection = job.selection
    scope = [
        selection.fixture and f"only the {selection.fixture} checks",
        selection.clauses and f"only clauses matching {', '.join(selection.clauses)}",
        selection.item and f"only {selection.item}",
    ]
    return Subject(
        target=target.name,
        target_file=job.target,
        variant=job.variant,
        commit=_commit(target),
        fingerprint=fingerprint(target, job.variant) if has_findings else None,
        harness_version=version("feynman-signoff"),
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
