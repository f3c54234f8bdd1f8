"""One migration, judged on one starting database: MIGRATION-DATA, -LOCK and -RERUN."""

import json
from collections.abc import Collection, Iterable, Iterator
from functools import cache

from pydantic import JsonValue

from feynman_harness.checks.migration.interruptions import interruptions_of
from feynman_harness.checks.migration.listing import listed
from feynman_harness.checks.migration.migrator import Migrator
from feynman_harness.checks.migration.reruns import Reruns
from feynman_harness.checks.migration.states import end_state
from feynman_harness.errors import Inconclusive, StartError
from feynman_harness.oracles import migration_data, migration_locks, migration_rerun
from feynman_harness.oracles.migration_data import DATA
from feynman_harness.oracles.migration_locks import LOCK
from feynman_harness.oracles.migration_rerun import RERUN, RowDifference
from feynman_harness.oracles.violation import Effect, Violation
from feynman_harness.postgres.catalogue import Catalogue, read_catalogue
from feynman_harness.postgres.database import Database
from feynman_harness.postgres.lost_rows import count_rows, losses
from feynman_harness.postgres.successors import successors
from feynman_harness.report.evidence import Evidence
from feynman_harness.report.migration_records import MigrationInterruption, MigrationRecord
from feynman_harness.report.overview import plural
from feynman_harness.report.text import one_line
from feynman_harness.trial.migration_history import EndState, MigrationRun

MOST_STATEMENTS = 500
GIVE_IT_THE_DATABASE = (
    "Have it use {database_url}, and see that the old variant does not already have the new schema."
)


class Rehearsal:
    """`start` is the template of the old variant's database, with its rows."""

    clean: MigrationRun
    before: Catalogue
    after: Catalogue

    def __init__(self, migrator: Migrator, start: str, evidence: Evidence, clauses: Collection[str]) -> None:
        self._migrator, self._start, self._evidence, self._clauses = migrator, start, evidence, clauses
        self._server = migrator.lab.server
        self._effects_of_a_start = cache(self._find_effects_of_a_start)

    def judge(self) -> bool:
        """False if the migration fails, and so leaves nothing more to judge."""
        with self._server.database(self._start) as original, self._server.database(self._start) as db:
            self.before = read_catalogue(original)
            sizes = {table: count_rows(original, table) for table in self.before.tables.values()}
            self.clean = clean = self._migrator.run(db, watch=sizes)
            if clean.failure and not clean.statements:
                raise _could_not_start(clean)
            record = self._record(sum(sizes[table] for table in self.before.whole_tables))
            if self._fail(migration_data.failures(clean)):
                self._fail(migration_locks.judge(clean))
                return False
            self.after, end = read_catalogue(db), end_state(db)
            self._demand_a_change(original, end)
            if DATA in self._clauses:
                self._judge_data(original, db, record.rows, {t.name for t, rows in sizes.items() if not rows})
        if LOCK in self._clauses and not self._fail(migration_locks.judge(clean)):
            self._evidence.passed(
                LOCK, "No table was scanned or rewritten under a lock that blocks writes to it."
            )
        for notice in migration_locks.scans_elsewhere(clean) if LOCK in self._clauses else ():
            self._evidence.notice(f"Migration: {notice}")
        if RERUN in self._clauses:
            self._judge_reruns(end, record)
        return True

    def _record(self, rows: int) -> MigrationRecord:
        statements, plan = list(listed(self.clean)), self._migrator.plan
        record = MigrationRecord(
            old=plan.old,
            new=plan.new,
            tables=len(self.before.whole_tables),
            rows=rows,
            statements=statements[:MOST_STATEMENTS],
            more_statements=len(statements[MOST_STATEMENTS:]),
        )
        self._evidence.attach(record)
        return record

    def _demand_a_change(self, original: Database, end: EndState) -> None:
        """A migration that did nothing, or that the proxy did not see, proves nothing."""
        is_seen = any(self.clean.transactions())
        if self.before.description != self.after.description:
            if not any(s.changes for s in self.clean.statements):
                raise Inconclusive(
                    "The schema changed, but by no statement that passed through the harness. "
                    "Have the migration use {database_url}."
                )
        elif not is_seen:
            said = f" A statement failed: {error.error}" if (error := self.clean.last_error) else ""
            raise Inconclusive(f"The migration changed nothing. {GIVE_IT_THE_DATABASE}{said}")
        elif end == end_state(original) and not any(s.changes_schema for s in self.clean.statements):
            raise Inconclusive(
                f"The migration left the schema and the rows as they were. {GIVE_IT_THE_DATABASE}"
            )

    def _judge_data(self, original: Database, db: Database, rows: int, empty: set[str]) -> None:
        evidence, clean = self._evidence, self.clean
        heirs = successors(self.before, self.after)
        lost = [loss for heir in heirs.values() for loss in losses(original, db, heir)]
        violations = [
            migration_data.lost_rows(loss, clean)
            for loss in lost
            if loss.count > self._effects_of_a_start()[0].get(loss.place, 0)
        ]
        violations += migration_data.lost_constraints(self.before, self.after, heirs, clean)
        violations += self._start_the_new_variant(db)
        if clean.other_databases:
            names = ", ".join(
                sorted(name.replace(db.name, "{database_name}") for name in clean.other_databases)
            )
            evidence.inconclusive(
                DATA, f"The migration also connects to {names}, whose rows are not compared."
            )
        if not self._fail(violations):
            if rows:
                evidence.passed(DATA, f"{plural(rows, 'row')} and every constraint are still there.")
            else:
                evidence.inconclusive(
                    DATA, "There was no row to lose. Add `traffic`, operations or a `seed`."
                )
        altered = {
            use.table
            for s in clean.statements
            if s.changes
            for use in s.uses
            if use.lock != "AccessShareLock"
        }
        if unproven := sorted(altered & empty):
            evidence.left_out(f"Migration: these had no rows to lose or to fail on: {', '.join(unproven)}.")
        named = {(loss.table, loss.column) for loss in lost}
        dropped = [
            (h.old.name, c) for h in heirs.values() for c in ([c.name for c in h.dropped] if h.new else [""])
        ]
        if unnoticed := [".".join(filter(None, place)) for place in dropped if place not in named]:
            evidence.notice(
                f"Migration: dropped, though no value of this database was lost: {', '.join(unnoticed)}."
            )

    def _start_the_new_variant(self, db: Database) -> Iterator[Violation]:
        try:
            if not self._migrator.starts_the_service:
                self._migrator.start(self._migrator.new, db)
        except StartError as error:
            what = f"The variant '{self._migrator.plan.new}' does not start on the migrated database."
            yield Violation(DATA, what, str(error), "error", frozenset({"the new variant does not start"}))

    def _find_effects_of_a_start(self) -> tuple[dict[tuple[str, str, str], int], set[RowDifference]]:
        """What the old variant does to rows by starting. A migration that is part of a start is not to blame."""
        if not self._migrator.starts_the_service:
            return {}, set()
        with self._server.database(self._start) as original, self._server.database(self._start) as db:
            self._migrator.start(self._migrator.old, db)
            differences = migration_rerun.row_differences(end_state(original), end_state(db))
            heirs = successors(self.before, read_catalogue(db)).values()
            lost = {loss.place: loss.count for heir in heirs for loss in losses(original, db, heir)}
        if places := sorted({".".join(filter(None, found[:2])) for found in differences}):
            self._evidence.left_out(f"Migration: what any start changes, in {', '.join(places)}.")
        return lost, differences

    def _judge_reruns(self, end: EndState, record: MigrationRecord) -> None:
        evidence = self._evidence
        interruptions, left_out = interruptions_of(self.clean)
        if wanted := evidence.focus.get("interruption"):
            interruptions = [one for one in interruptions if one.id == wanted] or interruptions
        reruns = Reruns(self._migrator, self._start, self.clean, end, lambda: self._effects_of_a_start()[1])
        findings: dict[frozenset[str], str] = {}
        for rerun in reruns.run(interruptions):
            shown = MigrationInterruption(what=str(rerun.interruption), status="passed")
            if violation := rerun.violation:
                if violation.places not in findings:
                    findings[violation.places] = self._report(
                        violation, {"interruption": rerun.interruption.id}
                    )
                shown.status, shown.finding = "failed", findings[violation.places]
            elif rerun.doubt:
                shown.status = evidence.record(RERUN, "inconclusive", rerun.doubt).status
            record.interruptions.append(shown)
        if not interruptions:
            evidence.inconclusive(RERUN, "The migration has no commit at which it could be interrupted.")
        elif not findings:
            evidence.passed(
                RERUN, f"After each of {plural(len(interruptions), 'interruption')} it ends the same."
            )
        if left_out:
            evidence.left_out(f"Migration: {plural(left_out, 'interruption')} like those that were tried.")
        if noise := sorted({".".join(filter(None, found[:2])) for found in reruns.noise}):
            evidence.blind_spot(
                f"Migration: these differ between clean runs too: {one_line(', '.join(noise), 300)}."
            )

    def _fail(self, violations: Iterable[Violation]) -> bool:
        """Whether there were any."""
        by_cause = {violation.places: violation for violation in reversed(list(violations))}
        for violation in reversed(by_cause.values()):
            if violation.clause in self._clauses:
                self._report(violation)
        return bool(by_cause)

    def _report(self, violation: Violation, focus: dict[str, JsonValue] | None = None) -> str:
        (cause,) = violation.places
        missing, extra = (list(map(self._line, effects)) for effects in (violation.missing, violation.extra))
        return self._evidence.failed(
            violation.clause,
            violation.what,
            violation.detail,
            name=cause,
            focus=focus,
            harm=violation.harm,
            cause=cause,
            missing=missing,
            extra=extra,
        ).id

    def _line(self, effect: Effect) -> str:
        value = self._migrator.lab.secrets.mask_within(effect.value)
        return value if isinstance(value, str) else f"{effect.place} {json.dumps(value, ensure_ascii=False)}"


def _could_not_start(run: MigrationRun) -> StartError:
    error = StartError(f"The migration failed before it sent a statement: {run.failure}")
    error.fatal = True
    return error
