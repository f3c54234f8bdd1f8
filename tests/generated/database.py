"""The small data layer of a generated service. It applies the style, so that a design is written once.

In SQL, `@orders` is a table. In a schema, `$id` is the key column, `$ref` its type and `$times` the time columns.
"""

import itertools
import os
import re
import secrets
import time
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime

import psycopg

ID_TYPES = {
    "serial": ("integer", "serial"),
    "identity": ("bigint", "bigint generated always as identity"),
    "uuid from the database": ("uuid", "uuid default gen_random_uuid()"),
    "uuid": ("uuid", "uuid"),
    "prefixed": ("text", "text"),
    "sortable": ("text", "text"),
    "snowflake": ("bigint", "bigint"),
}
TIME_TYPES = {
    "database": "timestamptz default now()",
    "application": "timestamptz",
    "no zone": "timestamp(3)",
    "milliseconds": "bigint",
    "seconds": "integer",
}
CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
SNOWFLAKE_EPOCH = 1288834974657
_serial = itertools.count()


def new_id(style, table):
    """None if the database makes it."""
    milliseconds = time.time_ns() // 10**6
    match style.ids:
        case "uuid":
            return uuid.uuid4()
        case "prefixed":
            return f"{table[:3]}_{secrets.token_urlsafe(12)}"
        case "sortable":
            number = milliseconds << 80 | secrets.randbits(80)
            return "".join(CROCKFORD[number >> shift & 31] for shift in range(125, -1, -5))
        case "snowflake":
            return (milliseconds - SNOWFLAKE_EPOCH) << 22 | os.getpid() % 1024 << 12 | next(_serial) % 4096
    return None


def now(style):
    """None if the database reads the clock, or nobody does."""
    moment = datetime.now(UTC)
    return {
        "application": moment,
        "no zone": moment.replace(tzinfo=None),
        "milliseconds": int(moment.timestamp() * 1000),
        "seconds": int(moment.timestamp()),
    }.get(style.times)


def styled(sql, style):
    def table(match):
        name = match[1]
        camel = f'"{name.title().replace("_", "")}"'
        return {"prefixed": f"app_{name}", "camel case": camel, "own schema": f"app.{name}"}.get(
            style.names, name
        )

    def column(match):
        return '"' + re.sub("_(.)", lambda letter: letter[1].upper(), match[0]) + '"'

    reference, key = ID_TYPES[style.ids]
    kind = TIME_TYPES.get(style.times)
    sql = sql.replace("$id", f"id {key} primary key").replace("$ref", reference)
    sql = sql.replace(", $times", f", created_at {kind}, updated_at {kind}" if kind else "")
    sql = re.sub(r"@(\w+)", table, sql)
    return re.sub(r"\b[a-z]+(_[a-z]+)+\b(?!\()", column, sql) if style.names == "camel case" else sql


def connection_options(style):
    return {
        "autocommit": style.autocommit,
        "cursor_factory": psycopg.ClientCursor if style.binding == "client" else psycopg.Cursor,
        "prepare_threshold": 0 if style.binding == "prepared" else None,
    }


class Database:
    """One connection, for one request or one turn of a worker."""

    def __init__(self, connection, style, activity=None):
        self.connection, self.style, self._activity = connection, style, activity
        self._is_open = self._wrote = False

    @contextmanager
    def transaction(self, isolation=None):
        self._begin()
        try:
            if isolation:
                self.connection.execute(f"set transaction isolation level {isolation}")
            yield
            self._commit()
        except BaseException:
            self._is_open = False
            if not self.connection.closed:
                self.connection.rollback()
            raise

    def commit_and_go_on(self):
        self._commit()
        self._begin()

    def execute(self, sql, *values):
        if not (self._is_open or self.style.autocommit):
            with self.transaction():
                return self.execute(sql, *values)
        cursor = self.connection.execute(styled(sql, self.style), values or None)
        self._wrote |= cursor.rowcount > 0 and not sql.startswith("select")
        return cursor

    def row(self, sql, *values):
        return self.execute(sql, *values).fetchone()

    def value(self, sql, *values):
        return (self.row(sql, *values) or [None])[0]

    def insert(self, table, on_conflict="", **values):
        """Returns the row's id, or None if a conflict kept it out."""
        moment = now(self.style)
        made = {"id": new_id(self.style, table), "created_at": moment, "updated_at": moment}
        values |= {column: value for column, value in made.items() if value is not None}
        conflict = on_conflict and f" on conflict {on_conflict}"
        marks = ", ".join(["%s"] * len(values))
        sql = f"insert into @{table} ({', '.join(values)}) values ({marks}){conflict} returning id"
        return self.value(sql, *values.values())

    def update(self, table, changes, *values):
        """`changes` is what follows SET. Returns the cursor."""
        if self.style.times == "database":
            changes = f"updated_at = now(), {changes}"
        elif moment := now(self.style):
            changes, values = f"updated_at = %s, {changes}", (moment, *values)
        return self.execute(f"update @{table} set {changes}", *values)

    def _begin(self):
        self._is_open, self._wrote = True, False
        if self.style.autocommit:
            self.connection.execute("begin")

    def _commit(self):
        if self._wrote and self._activity and not self._has_failed():
            self.insert("activity", **self._activity)
        self._is_open = False
        self.connection.commit()

    def _has_failed(self):
        return self.connection.info.transaction_status == psycopg.pq.TransactionStatus.INERROR
