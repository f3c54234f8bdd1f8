"""Bringing a database up to date, and asking whether it is."""

from pathlib import Path

import psycopg
from sqlalchemy import create_engine, func, select, text

from feynman_engine.db.connection import Database, connect_arguments

MIGRATIONS = Path(__file__).with_name("migrations")

_NEWEST = max(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
_APPLIED = text("SELECT version_num FROM alembic_version")


class WrongEncoding(Exception):
    """The database cannot store every learner's text."""


def check_encoding(url: str) -> None:
    with psycopg.connect(**connect_arguments(url)) as connection:
        name, encoding = connection.info.dbname, connection.info.parameter_status("server_encoding")
    if encoding != "UTF8":
        raise WrongEncoding(
            f"the database {name} has the encoding {encoding}, and the engine needs UTF8. Create one with"
            " `createdb --encoding=UTF8 --locale=C --template=template0 NAME`"
        )


def migrate(url: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    engine = create_engine(
        "postgresql+psycopg://", connect_args=connect_arguments(url), isolation_level="READ COMMITTED"
    )
    try:
        with engine.begin() as connection:
            # Replicas that each migrate as they start take turns.
            connection.execute(select(func.pg_advisory_xact_lock(func.hashtext("feynman-engine migrate"))))
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    finally:
        engine.dispose()


async def is_migrated(db: Database) -> bool:
    """A newer schema counts: during a rolling upgrade the old processes keep serving."""
    return bool(((await db.execute(_APPLIED)).scalar() or "") >= _NEWEST)
