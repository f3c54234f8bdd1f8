"""The migration check: run a schema migration on the old release's rows, and judge what it does."""
