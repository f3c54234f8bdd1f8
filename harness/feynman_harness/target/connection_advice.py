"""Why a service cannot use the database that it was given."""

import re

from feynman_harness.channels.postgres.proxy import Proxy
from feynman_harness.target.stack import Stack

# How drivers complain of `?sslmode=disable?more=options`. The second is libpq's.
SECOND_QUESTION_MARK = re.compile(r'disable(\?|%3F)\w|separator "=" in URI query parameter: "sslmode"')
# How libpq, pgx, node-postgres, lib/pq, JDBC, asyncpg and Npgsql say that they were offered no TLS.
NO_TLS = re.compile(r"(not support|refused|rejected|No) (SSL|TLS)|SSL is not enabled", re.IGNORECASE)
NEEDS_MORE_RIGHTS = re.compile(r"must be superuser|permission denied to ", re.IGNORECASE)


def connection_advice(stack: Stack, more_logs: str = "") -> str:
    """The likely cause and its cure, or nothing if the connection does not look like the cause."""
    logs = stack.logs() + more_logs
    proxies = [channel for channel in stack.channels if isinstance(channel, Proxy)]
    if any(proxy.turned_away_tls for proxy in proxies) or NO_TLS.search(logs):
        return (
            "The service demands TLS of its database, and the harness's has none. Under `env`, turn off the "
            "setting that demands it, such as sslmode=require, PGSSLMODE or `ssl: true`."
        )
    if SECOND_QUESTION_MARK.search(logs):
        return (
            "The service adds `?options` to {database_url}, which has options already. Give it the bare address: "
            "postgresql://{database_user}:{database_password}@{database_host}:{database_port}/{database_name}"
        )
    if NEEDS_MORE_RIGHTS.search(logs):
        return (
            "The service runs as an ordinary role that owns its database. Move the statement into `setup`, or "
            "set `superuser = true` under [service]."
        )
    return ""
