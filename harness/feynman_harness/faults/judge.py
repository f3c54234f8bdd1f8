"""Judging one run against the rules, the work's own checks and the built-in clauses."""

import json
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import psycopg

from feynman_harness.errors import UsageError
from feynman_harness.postgres.database import Database
from feynman_harness.target.spec import Rule

SURVIVES, RESUMES, FINISHES, COMMITS = "FAULT-EXIT", "FAULT-LOOP", "FAULT-STUCK", "FAULT-COMMIT"
BLOCKS = "RACE-BLOCK"
BUILT_IN = (SURVIVES, RESUMES, FINISHES, COMMITS)
LIVENESS = frozenset({SURVIVES, RESUMES, FINISHES})
ROWS_SHOWN = 5


@dataclass(frozen=True)
class Breach:
    what: str
    detail: str = ""
    in_passing: bool = False
    """Seen at a commit, and neither at the fault nor at the end."""


class Judge:
    """Rows that broke a rule before the run began are not held against it, so a service can be used again."""

    def __init__(self, db: Database, rules: Sequence[Rule], *, forgives_the_past: bool) -> None:
        self.breaches: dict[str, Breach] = {}
        self._db = db
        self._rules = rules
        self._known = [self._rows(rule) if forgives_the_past else Counter[str]() for rule in rules]
        self._lock = threading.Lock()
        self._crash: Exception | None = None

    def report(self, clause: str, breach: Breach) -> None:
        with self._lock:
            earlier = self.breaches.get(clause)
            if earlier is None or (earlier.in_passing and not breach.in_passing):
                self.breaches[clause] = breach

    def always(self, moment: str) -> None:
        for clause, breach in self._broken("always", moment).items():
            self.report(clause, breach)

    def at_a_commit(self, only: str | None = None) -> None:
        """For the tap, whose thread has nobody to raise an error to."""
        try:
            for clause, breach in self._broken("always", "at a commit", in_passing=True).items():
                if only in (None, clause):
                    self.report(clause, breach)
        except Exception as error:
            self._crash = error

    def unsettled(self, checks: Iterable[tuple[str, Callable[[], object]]]) -> dict[str, Breach]:
        """What would be a breach if the work were finished now."""
        if self._crash:
            raise self._crash
        breaches = self._broken("settled", "once the work had settled")
        for clause, check in checks:
            try:
                check()
            except AssertionError as error:
                what, _, detail = str(error).strip().partition("\n")
                breaches.setdefault(clause, Breach(what or "An assertion failed", detail))
        return breaches

    def _broken(self, when: str, moment: str, in_passing: bool = False) -> dict[str, Breach]:
        breaches: dict[str, Breach] = {}
        for rule, known in zip(self._rules, self._known, strict=True):
            if rule.when == when and (rows := list((self._rows(rule) - known).elements())):
                count = f"{len(rows)} row{'s' * (len(rows) > 1)}"
                detail = "\n".join([f"{rule.never.strip()}\nreturned {count} {moment}:", *rows[:ROWS_SHOWN]])
                breaches.setdefault(rule.id, Breach(f"Broken: {rule.says.rstrip('.')}", detail, in_passing))
        return breaches

    def _rows(self, rule: Rule) -> Counter[str]:
        try:
            rows = self._db.rows(rule.never)
        except (psycopg.ProgrammingError, psycopg.DataError) as error:
            raise UsageError(f"The `never` query of rule {rule.id} cannot run: {error}") from error
        return Counter(json.dumps(row, default=str, ensure_ascii=False) for row in rows)
