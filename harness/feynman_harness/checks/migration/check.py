"""The whole check: fill the old variant's database, judge the migration, and try the old variant on the result."""

import secrets
from collections.abc import Collection
from dataclasses import replace

from feynman_harness.checks.migration import rolling
from feynman_harness.checks.migration.migrator import Migrator, disconnect
from feynman_harness.checks.migration.plan import ROLLING, MigrationPlan
from feynman_harness.checks.migration.rehearsal import Rehearsal
from feynman_harness.checks.shadow import run as shadow
from feynman_harness.checks.shadow.plan import Plan, make_plan
from feynman_harness.report.evidence import Evidence
from feynman_harness.scenario.sources.declared import case_of
from feynman_harness.target.lab import Lab
from feynman_harness.waiting import happens


def check_migration(lab: Lab, plan: MigrationPlan, evidence: Evidence, clauses: Collection[str]) -> None:
    migrator = Migrator(lab, plan)
    traffic = _old_against_old(migrator)
    rehearsal = Rehearsal(migrator, _filled_by(migrator.lab, traffic), evidence, clauses)
    if not plan.online:
        evidence.left_out("Migration: locks and the old release on the new schema, since `online` is false.")
    if not rehearsal.judge():
        judged = {check.clause for check in evidence.result.checks}
        for clause in (clause for clause in clauses if clause not in judged):
            evidence.inconclusive(clause, "The migration fails, so this could not be judged.")
    elif ROLLING in clauses:
        rolling.judge(migrator, traffic, rehearsal.clean, evidence)


def _old_against_old(migrator: Migrator) -> Plan:
    """The traffic file's requests, and then the declared operations'."""
    target, plan = migrator.lab.target, migrator.plan
    declared = []
    for operation in target.operations:
        declared += [case for case in map(case_of, operation.given) if case not in declared]
        declared.append(case_of(operation.request))
    is_shadows = bool(target.shadow.replies) and plan.traffic == target.folder / (
        target.shadow.traffic or target.traffic or ""
    )
    replies = target.folder / str(target.shadow.replies) if is_shadows else None
    shadow_plan = make_plan(target, migrator.lab.packs, plan.old, plan.old, plan.traffic, replies)
    return replace(shadow_plan, declared=declared)


def _filled_by(lab: Lab, traffic: Plan) -> str:
    """A template of the old variant's database, as its start and the requests leave it."""
    with shadow.played(lab, traffic) as old:
        db = old.stack.db
        untils = [operation.until for operation in lab.target.operations if operation.until]
        happens(lambda: all(map(db.exists, untils)), lab.target.patience_seconds)
        for process in old.stack.processes:
            process.kill()
        disconnect(db)
        old.rows.remove()
        db.execute("vacuum")  # a dead row in an index would make a look-up by key seem a scan
        db.close()
        return lab.server.template(secrets.token_hex(), lambda _: None, base=db.name)
