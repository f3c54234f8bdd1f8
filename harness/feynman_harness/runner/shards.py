"""Splitting a run over several machines, and joining their reports into the one that a single run would give."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from feynman_harness.errors import UsageError
from feynman_harness.masking import Secrets
from feynman_harness.report.evidence import ItemResult
from feynman_harness.report.masked import fit_to_show
from feynman_harness.report.model import Report
from feynman_harness.report.record import Record
from feynman_harness.runner.catalogue import contract_hash
from feynman_harness.runner.job import Job, Planned
from feynman_harness.runner.reporting import assemble
from feynman_harness.runner.runner import Results
from feynman_harness.target import accepted
from feynman_harness.target.pack import packs_of
from feynman_harness.target.spec import Target


class ShardResults(Record):
    """What a shard's report keeps for the merge: its results before any waiver or acceptance."""

    job: Job
    plan: list[Planned]
    items: list[ItemResult]
    passed_over: list[str]
    problems: list[str]
    interrupted: bool


def results_of_shard(job: Job, results: Results, secrets: Secrets) -> ShardResults:
    kept = ShardResults(
        job=job.model_copy(update={"target": "", "arguments": {}}),
        plan=results.plan or [],
        items=results.items,
        passed_over=results.passed_over,
        problems=results.problems,
        interrupted=results.interrupted,
    )
    return fit_to_show(kept, secrets).model_copy(deep=True, update={"job": kept.job, "plan": kept.plan})


def merge(reports: Sequence[tuple[Path, Report]], target: Target, job: Job) -> Report:
    """`job` names the target and the arguments as this checkout has them."""
    packs, first = packs_of(target), reports[0][1]
    shards = {path: _read(path, report) for path, report in reports}
    seen: dict[int, Path] = {}
    for path, report in reports:
        if _identity(report, shards[path]) != _identity(first, shards[reports[0][0]]):
            raise UsageError(
                f"{path} and {reports[0][0]} are not of one run: commit, contract or options differ."
            )
        number, count = shards[path].job.selection.shard or (0, 0)
        if number in seen:
            raise UsageError(f"{path} and {seen[number]} are both shard {number} of {count}.")
        seen[number] = path
    if contract_hash(target, packs) != first.subject.contract_hash:
        raise UsageError(
            f"{target.path} has changed since the shards ran. Merge in a checkout of their commit."
        )
    parts = list(shards.values())
    missing = [
        f"Shard {number} of {count} is missing." for number in range(1, count + 1) if number not in seen
    ]
    results = Results(
        plan=[planned for part in parts for planned in part.plan],
        passed_over=parts[0].passed_over,
        items=[item for part in parts for item in part.items],
        problems=[*missing, *(problem for part in parts for problem in part.problems)],
        accepted=accepted.read(target),
        postgres_version=first.subject.postgres_version,
        interrupted=any(part.interrupted for part in parts),
    )
    whole = parts[0].job.model_copy(update={"target": job.target, "arguments": job.arguments})
    whole.selection = whole.selection.model_copy(update={"shard": None})
    merged = assemble(
        first.command, whole, target, packs, results, min(report.started for _, report in reports)
    )
    merged.seconds, merged.subject.commit = max(report.seconds for _, report in reports), first.subject.commit
    return merged


def _read(path: Path, report: Report) -> ShardResults:
    try:
        return ShardResults.model_validate(report.shard)
    except ValidationError:
        raise UsageError(f"{path} is not the report of a run with --shard.") from None


def _identity(report: Report, shard: ShardResults) -> object:
    subject, selection = report.subject, shard.job.selection
    options = selection.model_dump(exclude={"shard"}), (selection.shard or (0, 0))[1], subject.arguments
    return (
        report.command,
        subject.target,
        subject.variant,
        subject.commit,
        subject.contract_hash,
        subject.seed,
        options,
    )
