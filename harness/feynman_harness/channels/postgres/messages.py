"""The few messages of PostgreSQL's protocol (version 3) that the proxy reads or writes.

A message is kept as its whole bytes: one for the type, four for the length, then the body.
"""

import re
import struct
from collections.abc import Callable

# From the client.
BIND, CLOSE, DESCRIBE, EXECUTE, FLUSH, FUNCTION_CALL, PARSE, QUERY, SYNC, TERMINATE = b"BCDEHFPQSX"
COPY_DONE, COPY_FAIL, PASSWORD = b"cfp"
# From the server.
PARSED, BOUND, CLOSED, NO_DATA, ROW_DESCRIPTION, DATA_ROW = b"123nTD"
COMPLETE, EMPTY, SUSPENDED, ERROR, READY = b"CIsEZ"
BACKEND_KEY, COPY_IN, NOTIFICATION, PARAMETERS, SETTING, NOTICE = b"KGAtSN"

LAST_REPLIES = frozenset({PARSED, BOUND, CLOSED, NO_DATA, ROW_DESCRIPTION, COMPLETE, EMPTY, SUSPENDED})
"""Each Parse, Bind, Describe, Execute and Close is answered by exactly one of these, or by an error."""

ENCRYPTION_REQUESTS = (struct.pack("!II", 8, 80877103), struct.pack("!II", 8, 80877104))  # TLS, GSS
CANCEL_CODE = struct.pack("!I", 80877102)


def build(kind: int, body: bytes = b"") -> bytes:
    return struct.pack("!BI", kind, len(body) + 4) + body


def strings(message: bytes, count: int) -> list[bytes]:
    """The first strings of the body."""
    return message[5:].split(b"\0", count)[:count]


def is_cancel_request(startup: bytes) -> bool:
    return startup[4:8] == CANCEL_CODE


def database_of(startup: bytes) -> str:
    fields = startup[8:].decode(errors="replace").split("\0")
    options = dict(zip(fields[::2], fields[1::2], strict=False))
    return options.get("database") or options.get("user", "")


def major_version(setting: bytes) -> int | None:
    found = re.match(rb"server_version\0(\d+)", setting[5:])
    return int(found[1]) if found else None


def query(sql: bytes) -> bytes:
    return build(QUERY, sql + b"\0")


def with_sql(message: bytes, rewrite: Callable[[bytes], bytes]) -> bytes:
    """A Query or a Parse message, with its statement rewritten."""
    parts = message[5:].split(b"\0", 2)
    index = int(message[0] == PARSE)
    parts[index] = rewrite(parts[index])
    return build(message[0], b"\0".join(parts))


def execute(portal: bytes) -> bytes:
    return build(EXECUTE, portal + b"\0\0\0\0\0")


def prepare(sql: bytes, name: bytes = b"") -> list[bytes]:
    """Parse and bind a statement with no parameters and results in text."""
    return [
        build(PARSE, name + b"\0" + sql + b"\0\0\0"),
        build(BIND, name + b"\0" + name + b"\0" + bytes(6)),
    ]


def unseen(sql: bytes) -> list[bytes]:
    """Run a statement of our own. It has a name, so that the client's unnamed statement survives."""
    name = b"feynman"
    close = [build(CLOSE, kind + name + b"\0") for kind in (b"P", b"S")]
    return [*close, *prepare(sql, name), execute(name), *close]


def error(sqlstate: str, text: str) -> bytes:
    return build(ERROR, f"SERROR\0VERROR\0C{sqlstate}\0M{text}\0\0".encode())


def sqlstate(message: bytes) -> str:
    return fields(message)["C"]


def fields(message: bytes) -> dict[str, str]:
    """Of an error or a notice, by letter: C is the SQLSTATE, M the message, D the detail and H the hint."""
    return {field[0]: field[1:] for field in message[5:].decode(errors="replace").split("\0") if field}


def only_value(row: bytes) -> bytes | None:
    (length,) = struct.unpack_from("!i", row, 7)
    return None if length < 0 else row[11:]
