"""The tables in which migration tools note what they have applied. They differ between any two releases."""

VERSION_TABLES = frozenset(
    {
        "__diesel_schema_migrations",
        "__drizzle_migrations",
        "__efmigrationshistory",
        "_prisma_migrations",
        "_sqlx_migrations",
        "alembic_version",
        "ar_internal_metadata",
        "atlas_schema_revisions",
        "databasechangelog",
        "databasechangeloglock",
        "django_migrations",
        "flyway_schema_history",
        "goose_db_version",
        "gorp_migrations",
        "knex_migrations",
        "knex_migrations_lock",
        "kysely_migration",
        "kysely_migration_lock",
        "migrations",  # TypeORM, Laravel
        "pgmigrations",
        "schema_migrations",
        "schema_version",
        "seaql_migrations",
        "sequelizemeta",
        "typeorm_metadata",
    }
)
# The columns in which they mark a run as unfinished: golang-migrate, Knex, Liquibase, Flyway and sqlx, Prisma.
DIRTY_MARKS = {
    "dirty": "= 'true'",
    "is_locked": "in ('1', 'true')",
    "locked": "= 'true'",
    "success": "= 'false'",
    "finished_at": "is null",
}


def is_version_table(name: str) -> bool:
    """`name` may have its schema before it."""
    return name.rpartition(".")[2].lower() in VERSION_TABLES
