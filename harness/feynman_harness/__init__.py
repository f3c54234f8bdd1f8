"""The harness: judges any service on PostgreSQL from outside."""
