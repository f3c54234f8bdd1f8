"""Alembic's entry point. `feynman_engine.db.schema.migrate` supplies the connection."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
