"""The sweep: every fault at every step of an operation, and what may be concluded from each."""

from collections.abc import Sequence

from feynman_harness.errors import Inconclusive
from feynman_harness.faults.injection import Cell, Fault, cells_of
from feynman_harness.faults.judge import LIVENESS, SURVIVES
from feynman_harness.faults.operation import Unprepared
from feynman_harness.faults.points import Point
from feynman_harness.faults.recording import clean_run
from feynman_harness.faults.runs import Runs
from feynman_harness.faults.trials import Breaches, check_up, try_fault, try_kills

TRIES = 3


class Sweep:
    """Faults are first tried quickly, one after another on one running service. The first failure of each
    clause is then tried as a replay would try it, on a new service with full patience, and only that counts.
    """

    def __init__(self, runs: Runs, points: Sequence[Point]) -> None:
        self.results: dict[Cell, Breaches] = {}
        self.doubts: dict[Cell, str] = {}
        self.dropped: set[Point] = set()
        """Steps that turned out to be no regular part of the operation."""
        self.findings: dict[str, Cell] = {}
        self.runs = runs
        self._points = points
        self._watched: str | None = None
        self._unchecked: list[Cell] = []  # those that this service has had since it was last seen healthy

    @property
    def cells(self) -> list[Cell]:
        return [cell for point in self._points if point not in self.dropped for cell in cells_of(point)]

    def run(self, cells: Sequence[Cell]) -> None:
        for cell in cells:
            if cell.fault is not Fault.KILL:
                self._try(cell)
        if self._unchecked and self._is_news(damage := check_up(self.runs, self.runs.first_patience)):
            self._find_the_culprit(self._unchecked, damage)
        kills = [cell for cell in cells if cell.fault is Fault.KILL]
        for cell in self._kill_together(kills) if self.runs.operation.own_ids else kills:
            self._try(cell)

    def replay(self, point_id: str, fault: Fault, clause: str | None) -> None:
        """The broken state may be another task's doing, and this time be over before the fault fires."""
        self._watched = clause
        cells = [cell for cell in self.cells if (cell.point.id, cell.fault) == (point_id, fault)]
        if cells:
            self._keep(cells[0], self._thoroughly(cells[0]))
        if not cells or self.dropped:
            raise Inconclusive("The operation no longer has this step. Search again with `feynman sweep`.")

    def _kill_together(self, cells: list[Cell]) -> list[Cell]:
        """Returns those that must be tried alone, because nothing else would tell which is to blame."""
        left = list(cells)
        while len(left) > 1 and not self.runs.failed:
            hit, breaches = try_kills(self.runs, left, self._points)
            if not hit or breaches.keys() & LIVENESS:
                break
            if not breaches:
                self.results |= {cell: {} for cell in hit}
            left = [cell for cell in left if cell not in hit]
        return [cell for cell in cells if cell not in self.results]

    def _try(self, cell: Cell) -> None:
        runs = self.runs
        if cell.point in self.dropped:
            return
        if self._unchecked and not runs.bench.is_sound and SURVIVES not in runs.failed:
            self._find_the_culprit(self._unchecked, check_up(runs, runs.first_patience))
        patience = runs.first_patience
        try:
            breaches = try_fault(runs, cell, patience)
        except Unprepared:  # an earlier fault's doing
            breaches = None
        earlier, self._unchecked = (
            self._unchecked,
            [*self._unchecked, cell] if runs.bench.runs > 1 else [cell],
        )
        needs_proof = breaches is None or self._is_news(breaches)
        if breaches and runs.operation.own_ids and not breaches.keys() & LIVENESS - runs.failed:
            needs_proof = False  # nothing was reset or cut short, so what was seen stands
        if not needs_proof:
            self._keep(cell, breaches)
            return
        for _ in range(TRIES):
            proof = self._thoroughly(cell)
            lost = {
                clause: breach for clause, breach in (breaches or {}).items() if clause not in (proof or {})
            }
            was_slow = runs.slowest > patience
            if proof is not None and (was_slow or not self._is_news(lost) or lost.keys() & LIVENESS):
                break
        self._keep(cell, proof)
        if was_slow:
            return
        if breaches is None or lost.keys() & LIVENESS - runs.failed:
            self._find_the_culprit(earlier, lost)
        elif self._is_news(lost):
            self._doubt(cell, lost)

    def _thoroughly(self, cell: Cell) -> Breaches | None:
        runs = self.runs
        runs.reboot()
        self._unchecked = []
        return self._with_check_up(cell)

    def _with_check_up(self, cell: Cell) -> Breaches | None:
        runs = self.runs
        breaches = try_fault(runs, cell, runs.patience, self._watched)
        if breaches is None or breaches.keys() & LIVENESS:
            return breaches
        return breaches | check_up(runs, runs.patience)

    def _find_the_culprit(self, suspects: Sequence[Cell], damage: Breaches) -> None:
        """A service was found broken, and not by the fault at hand. Try the earlier ones again, one by one."""
        if not suspects or (not damage and self.runs.failed & LIVENESS):
            return
        self.runs.reboot()
        self._unchecked = []
        for cell in suspects:
            if (breaches := self._with_check_up(cell)) and breaches.keys() & LIVENESS:
                self._keep(cell, breaches)
                return

    def _is_news(self, breaches: Breaches) -> bool:
        return any(
            clause not in self.runs.failed and not (breach.in_passing and clause in self.findings)
            for clause, breach in breaches.items()
        )

    def _keep(self, cell: Cell, breaches: Breaches | None) -> None:
        runs = self.runs
        if breaches is None:
            clean = clean_run(runs, runs.patience)
            if clean.trouble or cell.point in clean.points:
                self.doubts[cell] = f"The fault never fired: {cell}"
            else:
                self.dropped.add(cell.point)
            return
        self.results[cell] = breaches
        for clause, breach in breaches.items():
            if self._is_news({clause: breach}):
                self.findings[clause] = cell
            if not breach.in_passing:
                runs.failed.add(clause)
        if breaches.keys() & LIVENESS:  # it has been restarted
            self._unchecked = []

    def _doubt(self, cell: Cell, lost: Breaches) -> None:
        seen = "\n".join(f"{clause}: {breach.what}\n{breach.detail}" for clause, breach in lost.items())
        self.doubts[cell] = f"Seen once after {cell}, but never again on a new service:\n{seen}"
