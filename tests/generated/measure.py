"""Checks generated services, and prints how many faults are found and how many alarms are false."""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

from feynman_harness import api
from feynman_harness.postgres.cluster import private_cluster
from feynman_harness.runner.job import Job, Selection
from tests.generated.blueprint import Blueprint

LEAST_FOUND, MOST_FALSE = 0.95, 0.02


@dataclass(frozen=True)
class Result:
    blueprint: Blueprint
    verdict: str
    reasons: Sequence[str] = ()
    replays: Sequence[bool] = ()
    """For each replay of each finding, whether it failed again."""
    seconds: float = 0

    @property
    def is_right(self) -> bool:
        """So INCONCLUSIVE is wrong for both sorts of service."""
        return self.verdict == ("FAIL" if self.blueprint.fault else "PASS")

    def __str__(self) -> str:
        lead = f"{'right' if self.is_right else 'WRONG'} {self.blueprint}: {self.verdict} in {self.seconds:.0f} s"
        replayed = f", {sum(self.replays)} of {len(self.replays)} replays" if self.replays else ""
        return "\n      ".join([lead + replayed, *self.reasons])


def judge(blueprint: Blueprint, folder: Path, postgres: str, replays: int = 0) -> Result:
    target = blueprint.write(folder)
    try:
        report = api.check(target, postgres=postgres, workers=1, out=folder / "feynman-report")
    except (api.StartError, api.UsageError) as error:
        return Result(blueprint, "ERROR", [str(error)])
    reasons = [f"{finding.clause} {finding.summary}" for finding in report.findings]
    reasons += dict.fromkeys(clause.reason for clause in report.clauses if clause.status == "inconclusive")
    selections = [Selection(item=f.item, focus=f.focus, replayed_clause=f.clause) for f in report.findings]
    jobs = [Job(target=str(target), selection=selection) for selection in selections * replays]
    again = [api.check(job, postgres=postgres, command="replay").verdict == "FAIL" for job in jobs]
    return Result(blueprint, report.verdict, [*reasons, *report.problems], again, report.seconds)


def summary(results: Sequence[Result]) -> tuple[str, bool]:
    """The figures, and whether they meet the goal."""
    found = [result.is_right for result in results if result.blueprint.fault]
    false = [not result.is_right for result in results if not result.blueprint.fault]
    replays = [replay for result in results for replay in result.replays]
    figures = {"Faults found": found, "False alarms": false, "Replays that failed again": replays}
    lines = [
        f"{name}: {sum(of)} of {len(of)} ({sum(of) / len(of):.1%})" for name, of in figures.items() if of
    ]
    is_met = sum(found) >= LEAST_FOUND * len(found) and sum(false) <= MOST_FALSE * len(false) and all(replays)
    return "\n".join(lines), is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=128, help="how many services")
    parser.add_argument("--seeds", type=int, nargs="+", help="these seeds, in place of --first and --count")
    parser.add_argument("--replays", type=int, default=0, help="how often to replay each finding")
    parser.add_argument("--jobs", type=int, default=4, help="how many services are checked at a time")
    parser.add_argument("--keep", type=Path, help="a folder for each service's target file and report")
    options = parser.parse_args()
    seeds, results = options.seeds or range(options.first, options.first + options.count), []
    with (
        tempfile.TemporaryDirectory(prefix="feynman-generated-") as scratch,
        private_cluster() as server,
        ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool,
    ):
        folder = (options.keep or Path(scratch)).absolute()
        jobs = [
            pool.submit(judge, Blueprint.draw(s), folder / str(s), server.url, options.replays) for s in seeds
        ]
        try:
            for job in as_completed(jobs):
                results.append(job.result())
                print(results[-1], flush=True)
        finally:  # or an interrupt would wait for all the rest
            pool.shutdown(cancel_futures=True)
    figures, is_met = summary(results)
    print(figures)
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
