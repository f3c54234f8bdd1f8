"""MIGRATION-RERUN's trials: interrupt the migration on a fresh copy, and run it again."""

import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from feynman_harness.checks.migration.interruptions import Interrupter, Interruption
from feynman_harness.checks.migration.migrator import Migrator
from feynman_harness.checks.migration.states import dirty_mark, end_state
from feynman_harness.checks.parallel import spread
from feynman_harness.oracles import migration_rerun as oracle
from feynman_harness.oracles.migration_rerun import RowDifference
from feynman_harness.oracles.violation import Violation
from feynman_harness.postgres.catalogue import read_catalogue
from feynman_harness.trial.migration_history import EndState, MigrationRun

LANES = 2
SLOWER_AT_MOST = 10
"""A second run that takes this many times as long as the clean one, and beyond the target's patience, hangs."""


@dataclass
class Rerun:
    interruption: Interruption
    violation: Violation | None = None
    doubt: str = ""


class Reruns:
    def __init__(
        self,
        migrator: Migrator,
        start: str,
        clean: MigrationRun,
        end: EndState,
        effects_of_a_start: Callable[[], set[RowDifference]],
    ) -> None:
        self.noise: set[RowDifference] = set()
        """Where two clean runs differ."""
        self._migrator, self._start, self._end = migrator, start, end
        self._seconds = SLOWER_AT_MOST * clean.seconds
        self._effects_of_a_start = effects_of_a_start
        self._confirmed: set[frozenset[str]] = set()
        self._one_at_a_time = threading.Lock()

    def run(self, interruptions: Sequence[Interruption]) -> list[Rerun]:
        reruns = [Rerun(interruption) for interruption in interruptions]
        spread([partial(self._judge, rerun) for rerun in reruns], range(LANES))
        return reruns

    def _judge(self, rerun: Rerun, _lane: int) -> None:
        has_fired, violation = self._try(rerun.interruption)
        if not has_fired:
            rerun.doubt = f"A second migration did not come to {rerun.interruption}, as the first did."
        elif violation and violation.places not in self._confirmed:
            _, again = self._try(rerun.interruption)
            if again and again.places == violation.places:
                self._confirmed.add(violation.places)
            else:
                rerun.doubt, violation = f"Seen once, but not again: {violation.what}", None
        rerun.violation = violation

    def _try(self, interruption: Interruption) -> tuple[bool, Violation | None]:
        migrator = self._migrator
        with migrator.lab.server.database(self._start) as db:
            with closing(Interrupter(interruption, db)) as interrupter:
                migrator.run(db, gate=interrupter.attach, seconds=self._seconds)
            if not interrupter.has_fired:
                return False, None
            mark = dirty_mark(db, read_catalogue(db))
            second = migrator.run(db, seconds=self._seconds)
            if second.failure:
                return True, oracle.failed_again(str(interruption), second, mark)
            end = end_state(db)
        differences = self._unexplained(end) if end.schema == self._end.schema else set()
        return True, oracle.ended_otherwise(str(interruption), self._end, end, differences)

    def _unexplained(self, end: EndState) -> set[RowDifference]:
        """The control runs after the trial, so a clock that differs for the trial differs for it too."""
        differences = oracle.row_differences(self._end, end)
        with self._one_at_a_time:
            if differences - self.noise:
                with self._migrator.lab.server.database(self._start) as db:
                    if not self._migrator.run(db).failure:
                        self.noise |= oracle.row_differences(self._end, end_state(db))
            differences -= self.noise
            return differences - self._effects_of_a_start() if differences else differences
