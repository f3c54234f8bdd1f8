"""Which sweeps and races a target's own operations get."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from feynman_harness.checks import rivals
from feynman_harness.checks.operation_checks import OperationCheck
from feynman_harness.checks.scenarios import Subject, holds
from feynman_harness.checks.survey import survey
from feynman_harness.checks.watch import Watch
from feynman_harness.oracles.violation import BLOCKS, BUILT_IN, FAULT_OUTCOME, RACE_ERROR, RACE_OUTCOME
from feynman_harness.postgres.changes import Key
from feynman_harness.scenario.operations import Derived, derive
from feynman_harness.scenario.sources.declared import scenario_of
from feynman_harness.scenario.traffic import Traffic
from feynman_harness.target import spec
from feynman_harness.trial.service import LiveService

ITEM_PREFIX = "builtin/faults::"


@dataclass(frozen=True, eq=False)
class PlannedCheck:
    kind: Literal["sweep", "race"]
    name: str
    subjects: tuple[Subject, ...]
    clauses: tuple[str, ...]
    run: Callable[[OperationCheck], None]
    is_optional: bool = False
    """A pair that the harness chose, and that it leaves out if time runs short."""

    @property
    def item(self) -> str:
        """Finding ids are made from this, and users have stored them."""
        return f"{ITEM_PREFIX}test_{self.kind}[{self.name.encode('unicode_escape').decode()}]"


def find_subjects(
    service: LiveService, watch: Watch, traffic: Traffic | None
) -> tuple[list[Subject], Derived | None]:
    """Sends every request once to a new service, which the watch then keeps if it may do more later."""
    target = service.lab.target
    scenarios = [scenario_of(operation) for operation in target.operations]
    service.boot()
    if service.idle.may_act_later():
        watch.begin()
    began, background = time.monotonic(), watch.background()
    replayed = list(survey(service, background, [traffic] if traffic else []))
    derived = derive(replayed) if traffic is not None else None
    by_source = {one.case.source: one for one in replayed}
    subjects = [
        Subject(s, by_source[s.request.source], watch, False) for s in (derived.scenarios if derived else ())
    ]
    footprints = list(replayed)
    for place, scenario in enumerate(scenarios):
        footprints += survey(service, background, [[*scenario.given, scenario.request]])
        subjects.insert(place, Subject(scenario, footprints[-1], watch, True))
    if service.is_sound and (service.idle.may_act_later() or any(one.status == 202 for one in footprints)):

        def is_done() -> bool:
            return all(holds(service.stack, s.name, [s.until]) for s in scenarios)

        is_told = not traffic and all(scenario.until for scenario in scenarios)
        written = {table for one in footprints for table in one.written}
        watch.follow(service, began, written, is_done if is_told else None)
        watch.begin()
    return subjects, derived


def plan_checks(
    target: spec.Target, subjects: Sequence[Subject], keys: Sequence[Key], kills_until: float
) -> list[PlannedCheck]:
    """Likeliest first, since a budget may cut the list short."""

    def check(
        kind: Literal["sweep", "race"],
        name: str,
        of: Sequence[Subject],
        run: Callable[..., None],
        **options: object,
    ) -> PlannedCheck:
        rules = [rule.id for rule in target.rules_for(*(subject.name for subject in of))]
        own = [FAULT_OUTCOME] if kind == "sweep" else [RACE_OUTCOME, RACE_ERROR]
        return PlannedCheck(kind, name, tuple(of), (*rules, *BUILT_IN, *own), partial(run, **options))

    def pair(one: Subject, other: Subject, declared: spec.Race | None) -> PlannedCheck:
        name = f"{one.name} against {other.name}"
        if one is other:
            preemptions = declared.preemptions if declared else 1
            return check(
                "race", name, [one], OperationCheck.race_with_itself, subject=one, preemptions=preemptions
            )
        planned = check(
            "race", name, [one, other], OperationCheck.race_pair, one=one, other=other, declared=declared
        )
        return replace(planned, is_optional=not declared)

    def workers(subject: Subject, declared: spec.Race | None) -> PlannedCheck:
        name = f"workers of {subject.name}"
        planned = check(
            "race", name, [subject], OperationCheck.race_workers, subject=subject, declared=declared
        )
        return (
            replace(planned, clauses=(*planned.clauses, BLOCKS))
            if declared and not declared.may_block
            else planned
        )

    def races() -> Iterator[PlannedCheck]:
        named = {subject.name: subject for subject in subjects if subject.is_declared}
        yield from (pair(subject, subject, None) for subject in subjects if subject.scenario.races_itself)
        for race in target.races:
            if race.operations:
                yield pair(named[race.operations[0]], named[race.operations[1]], race)
            else:
                yield workers(named[race.workers or ""], race)
        for subject in subjects:
            name = f"{subject.name} against its worker"
            yield check("race", name, [subject], OperationCheck.race_with_its_worker, subject=subject)
        if not target.races:
            for subject in subjects:
                if subject.scenario.races_itself:
                    name = f"{subject.name} against its twin"
                    yield check("race", name, [subject], OperationCheck.race_with_twin, subject=subject)
                yield workers(subject, None)
            yield from (pair(one, other, None) for one, other in rivals.likely_pairs(subjects, keys))

    ranked = sorted(subjects, key=lambda subject: (not subject.is_declared, -len(subject.footprint.writes)))
    sweeps = [
        check(
            "sweep",
            s.name,
            [s],
            OperationCheck.sweep,
            subject=s,
            kills_until=float("inf") if s.is_declared else kills_until,
        )
        for s in ranked
    ]
    declared = sum(subject.is_declared for subject in subjects)
    return [*sweeps[:declared], *{planned.name: planned for planned in races()}.values(), *sweeps[declared:]]
