"""The fixtures `sweep` and `race`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import pytest

from feynman_harness.faults import reporting
from feynman_harness.faults.bench import Bench
from feynman_harness.faults.injection import Fault
from feynman_harness.faults.judge import BUILT_IN
from feynman_harness.faults.operation import Operation
from feynman_harness.faults.race import Search, Terms
from feynman_harness.faults.recording import Recording, record
from feynman_harness.faults.runs import Runs
from feynman_harness.faults.schedule import Schedule, Switch
from feynman_harness.faults.sweep import Sweep
from feynman_harness.report.evidence import Evidence
from feynman_harness.target.lab import Lab

Benches = dict[object, Bench]


@dataclass
class _Driver:
    lab: Lab
    evidence: Evidence
    marked: Sequence[str]
    benches: Benches

    @property
    def _clauses(self) -> list[str]:
        return list(dict.fromkeys([*self.marked, *(rule.id for rule in self.lab.target.rules), *BUILT_IN]))

    @contextmanager
    def _recorded(self, operation: Operation) -> Iterator[tuple[Runs, Recording]]:
        """A service that came through unharmed is left running for the next item."""
        lab, key = self.lab, (operation.variant, operation.roles)
        rules = [rule for pack in lab.packs for rule in pack.manifest.rules if rule.id in self.marked]
        conventions = {
            clause.id for pack in lab.packs for clause in pack.clauses if clause.level == "convention"
        }
        shared = operation.own_ids and not self.evidence.focus
        bench = self.benches.pop(key) if shared and key in self.benches else Bench(lab, *key)
        try:
            runs = Runs(
                bench, operation, [*rules, *lab.target.rules], () if lab.target.conventions else conventions
            )
            recording = record(runs)
            reporting.report_clean_run(self.evidence, operation.name, recording.breaches)
            yield runs, recording
            if shared and not runs.failed:
                self.benches[key] = bench
        finally:
            if self.benches.get(key) is not bench:
                bench.close()

    def _is_in_focus(self, operation: Operation) -> bool:
        return self.evidence.focus.get("of", operation.name) == operation.name


class Sweeper(_Driver):
    def __call__(
        self, operation: Operation, *, faults: Sequence[str] = tuple(Fault), first_times_only: bool = False
    ) -> None:
        """Inject each fault at each step, and judge the rules of the clauses that the item is marked with.

        Items that each take some of the `faults` spread one sweep over several processes.
        `first_times_only` leaves out a statement's repeats, and says so in the report.
        """
        if not self._is_in_focus(operation):
            return
        focus, name, chosen = self.evidence.focus, operation.name, set(map(Fault, faults))
        with self._recorded(operation) as (runs, recording):
            sweep = Sweep(runs, recording.points)
            spared = [point for point in recording.points if first_times_only and point.nth > 1]
            if "step" in focus:
                sweep.replay(str(focus["step"]), Fault(str(focus["fault"])), self.evidence.replayed_clause)
            elif not focus:
                sweep.run([cell for cell in sweep.cells if cell.fault in chosen and cell.point not in spared])
        for point in (*recording.incidental, *sweep.dropped):
            self.evidence.blind_spot(f"{name}: not swept, since few clean runs have it: {point.label}")
        for sql in sorted(runs.habits.heartbeats):
            self.evidence.blind_spot(f"Not swept, since it also writes while the service is idle: {sql}")
        if spared:
            tried = f"{', '.join(faults)} was tried where each statement first runs"
            self.evidence.blind_spot(f"{name}: {tried}, and not at its {len(spared)} repeats.")
        reporting.report_sweep(self.evidence, name, sweep, self._clauses)


class Racer(_Driver):
    def __call__(
        self,
        operation: Operation,
        *,
        sides: tuple[str, str] | None = None,
        preemptions: int = 1,
        holds_background: bool = True,
    ) -> None:
        """Race the pair of works that the operation prepares. Name the `sides` if the two are not alike."""
        terms = Terms(preemptions, symmetric=sides is None, holds_background=holds_background)
        self._search(operation, sides or ("A", "B"), terms)

    def workers(
        self,
        operation: Operation,
        *,
        preemptions: int = 1,
        until_claimed: bool = False,
        blocking: str | None = None,
    ) -> None:
        """Race the worker and a twin of it for the operation's background work. See `Terms` for the rest."""
        terms = Terms(
            preemptions, symmetric=True, of_workers=True, until_claimed=until_claimed, blocking=blocking
        )
        self._search(operation, ("worker A", "worker B"), terms)

    def _search(self, operation: Operation, sides: tuple[str, str], terms: Terms) -> None:
        if not self._is_in_focus(operation):
            return
        focus = self.evidence.focus
        with self._recorded(operation) as (runs, recording):
            search = Search(runs, recording, terms)
            try:
                if isinstance(ids := focus.get("switches"), list):
                    first = 1 if focus["first"] else 0  # not a bool, which would give the finding another id
                    search.replay(Schedule(first, tuple(Switch(str(id)) for id in ids)))
                elif not focus:
                    search.run()
            finally:
                search.dismiss_twin()
        reporting.report_race(self.evidence, operation.name, sides, search, self._clauses)


@pytest.fixture(scope="session")
def fault_benches(lab: Lab) -> Iterator[Benches]:
    benches: Benches = {}
    yield benches
    close_benches(benches)


def close_benches(benches: Benches) -> None:
    while benches:
        benches.popitem()[1].close()


@pytest.fixture
def sweep(lab: Lab, evidence: Evidence, request: pytest.FixtureRequest, fault_benches: Benches) -> Sweeper:
    return Sweeper(lab, evidence, _marked(request), fault_benches)


@pytest.fixture
def race(lab: Lab, evidence: Evidence, request: pytest.FixtureRequest, fault_benches: Benches) -> Racer:
    return Racer(lab, evidence, _marked(request), fault_benches)


def _marked(request: pytest.FixtureRequest) -> list[str]:
    return [id for mark in request.node.iter_markers("clause") for id in mark.args]
