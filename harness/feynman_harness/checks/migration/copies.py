"""The templates that migrated copies come from."""

from feynman_harness.checks.migration.migrator import Migrator
from feynman_harness.checks.migration.plan import MigrationPlan
from feynman_harness.checks.shadow.plan import MigratedCopy
from feynman_harness.errors import Inconclusive
from feynman_harness.postgres.catalogue import Catalogue, read_catalogue
from feynman_harness.postgres.database import Database
from feynman_harness.postgres.successors import Renames
from feynman_harness.target.lab import Lab


def seeded_and_migrated(migrator: Migrator) -> tuple[str, Catalogue, Catalogue]:
    """The old variant's database after its start and the migration, and its catalogue before and after the latter."""
    lab, server = migrator.lab, migrator.lab.server
    set_up = lab.template(migrator.old)

    def start_old(db: Database) -> None:
        migrator.start(migrator.old, db)

    def migrate(db: Database) -> None:
        if failure := migrator.run(db).failure:
            raise Inconclusive(f"The migration fails on the old variant's seeded database: {failure}")

    started = server.template(repr(("started", set_up, migrator.old)), start_old, set_up)
    migrated = server.template(
        repr(("migrated", started, migrator.new, migrator.plan.command)), migrate, started
    )
    with server.database(started) as before, server.database(migrated) as after:
        return migrated, read_catalogue(before), read_catalogue(after)


def copy_for_shadow(lab: Lab, old: str, new: str) -> MigratedCopy | None:
    """What shadow's new side starts from, if the target has a migration from its old side."""
    table = lab.target.migration
    if table is None or table.old not in (None, old) or old == new:
        return None
    template, before, after = seeded_and_migrated(
        Migrator(lab, MigrationPlan(old, new, tuple(table.command)))
    )
    return MigratedCopy(new, template, Renames.between(before, after))
