"""A PostgreSQL wire proxy that can stop, inspect and break each statement of an unmodified program."""
