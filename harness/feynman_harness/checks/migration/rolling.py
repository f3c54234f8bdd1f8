"""MIGRATION-ROLLING: a shadow run of the old variant, on its own database and on a migrated one."""

from dataclasses import replace

from feynman_harness.checks.migration.copies import seeded_and_migrated
from feynman_harness.checks.migration.migrator import Migrator
from feynman_harness.checks.migration.plan import ROLLING
from feynman_harness.checks.shadow import run as shadow
from feynman_harness.checks.shadow import verdict
from feynman_harness.checks.shadow.plan import MigratedCopy, Plan
from feynman_harness.errors import Inconclusive, ServiceDied, StartError
from feynman_harness.oracles.migration_data import statements_about
from feynman_harness.postgres.catalogue import Catalogue
from feynman_harness.postgres.successors import Renames, Successor, successors
from feynman_harness.report.evidence import Evidence
from feynman_harness.target.shadow_spec import Expected
from feynman_harness.trial.migration_history import MigrationRun

MOST_SUSPECTS = 3
LAST_LINES = 6
SAFE_WAY = (
    "Safe way: Only add, while the old release runs: a new column is nullable or has a default. "
    "Drop, rename or tighten in a later release, once nothing uses the old form."
)


def judge(migrator: Migrator, plain: Plan, clean: MigrationRun, evidence: Evidence) -> None:
    """`plain` is the old variant against itself."""
    try:
        template, before, after = seeded_and_migrated(migrator)
    except Inconclusive as doubt:
        evidence.inconclusive(ROLLING, str(doubt))
        return
    heirs = list(successors(before, after, names_first=True).values())
    renames = Renames.between(before, after, without_new_columns=True)
    plan = replace(
        plain,
        new=f"{plain.old} on the new schema",
        migrated=MigratedCopy(plain.old, template, renames, compares_start=False),
        ignore=[*plain.ignore, *_unknown_to_one_side(heirs, after)],
        expected=_new_columns_in_answers(heirs),
    )
    known = len(evidence.result.findings)
    try:
        result = shadow.run(migrator.lab, plan)
        if not len(result.traffic):  # that it starts is then all that can be tried
            with migrator.lab.server.database(template) as db:
                migrator.start(migrator.old, db)
    except (StartError, ServiceDied) as error:
        what = "does not start" if isinstance(error, StartError) else "dies"
        summary = f"The variant '{plain.old}' {what} on the migrated database."
        first, *log = str(error).splitlines()
        detail = "\n".join([first, *log[-LAST_LINES:]])
        evidence.failed(
            ROLLING, summary, detail, log=str(error), name=what, harm="error", cause=f"the old variant {what}"
        )
    except Inconclusive as doubt:
        evidence.inconclusive(ROLLING, str(doubt))
    else:
        if len(result.traffic):
            result.plan = replace(result.plan, ignore=plain.ignore)
            verdict.judge(result, evidence, ROLLING, lambda _: ROLLING)
        else:
            evidence.inconclusive(ROLLING, "There is no request to send. Add `traffic` or operations.")
    for finding in evidence.result.findings[known:]:
        finding.summary = f"The old release on the new schema: {finding.summary}"
        finding.detail = "\n".join([*_suspects(heirs, clean), SAFE_WAY, finding.detail])


def _unknown_to_one_side(heirs: list[Successor], after: Catalogue) -> list[str]:
    """If the old variant misses what was dropped, its answers and its other rows show it."""
    succeeding = {heir.new.name for heir in heirs if heir.new}
    places = [table.name for table in after.whole_tables if table.name not in succeeding]
    places += [f"{heir.old.name}.{column.name}" for heir in heirs if heir.new for column in heir.dropped]
    return [f"db.{place}" for place in places]


def _new_columns_in_answers(heirs: list[Successor]) -> list[Expected]:
    """`select *` passes them on."""
    places = sorted({f"response.body*.{column.name}" for heir in heirs for column in heir.added})
    return [Expected(clause=ROLLING, where=places, change=["added"], reason="New columns")] if places else []


def _suspects(heirs: list[Successor], clean: MigrationRun) -> list[str]:
    """The statements that dropped, renamed or tightened something. If there are none, no statement is blamed."""
    taken = [(heir.old.name, "") for heir in heirs if not heir.new or heir.new.name != heir.old.name]
    for heir in (heir for heir in heirs if heir.new):
        for old in heir.old.columns:
            new = heir.columns.get(old)
            if not new or new.name != old.name or new.not_null > old.not_null or new.category != old.category:
                taken.append((heir.old.name, old.name))
        taken += [(heir.old.name, new.name) for new in heir.added if new.not_null and not new.has_default]
    lines = [line for place in taken[:MOST_SUSPECTS] for line in statements_about(clean, *place).splitlines()]
    return list(dict.fromkeys(lines))
