"""A sweep or a race search from start to evidence. In a replay, only the finding's own trial is run."""

from collections.abc import Callable, Sequence
from typing import Any

from feynman_harness.checks.evidence import report_race, report_sweep
from feynman_harness.checks.examination import Examination
from feynman_harness.checks.race import RaceSearch
from feynman_harness.checks.sweep import Sweep
from feynman_harness.report.evidence import Evidence
from feynman_harness.trial.plans import Injection


def run_sweep(
    examination: Examination,
    evidence: Evidence,
    clauses: Sequence[str],
    is_chosen: Callable[[Injection], bool] = lambda _: True,
    kills_until: float = float("inf"),
) -> Sweep:
    focus: dict[str, Any] = evidence.focus
    sweep = Sweep(examination)
    if "step" in focus:
        sweep.replay([*map(tuple, focus.get("after", ())), (focus["step"], focus["fault"])])
    elif not focus:
        sweep.run(list(filter(is_chosen, sweep.injections)), kills_until)
    examination.add_what_clean_runs_pass_through()
    report_sweep(evidence, examination.trials.operation.name, sweep, clauses)
    return sweep


def run_race(
    search: RaceSearch,
    evidence: Evidence,
    clauses: Sequence[str],
    sides: tuple[str, str],
    *,
    pauses: bool = False,
) -> None:
    focus: dict[str, Any] = evidence.focus
    trials = search.examination.trials
    try:
        if "switches" in focus:
            search.replay(int(focus["first"]), focus["switches"])
        elif "pause" in focus:
            search.run_pauses([focus["pause"]])
        elif not focus:
            search.run_pauses() if pauses else search.run()
    finally:
        trials.service.dismiss_twin()
    report_race(evidence, trials.operation.name, sides, search, clauses)
