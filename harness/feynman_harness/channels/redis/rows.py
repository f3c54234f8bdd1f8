"""A Redis key as a row of JSON, so that it is compared as a table's row is."""

import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from feynman_harness.channels.redis.commands import key_name

EPOCH = datetime.fromtimestamp(0, UTC)
LATEST_MS = 253_402_300_799_000  # the end of the year 9999


def table_of(key: bytes) -> str:
    return f"redis.{key_name(key)}"


def row_of(database: int, key: bytes, kind: str, value: Any, expires_ms: int | None) -> str:
    """`value` is the server's RESP2 reply to the command that reads a whole key of that kind."""
    expiry = expires_ms and EPOCH + timedelta(milliseconds=min(expires_ms, LATEST_MS))
    row = {
        "key": _text(key),
        **({"database": database} if database else {}),
        "type": kind,
        "value": _content(kind, value),
        "expires_at": expiry.isoformat(timespec="milliseconds") if expiry else None,
    }
    return json.dumps(row, ensure_ascii=False)


def _content(kind: str, value: Any) -> Any:
    match kind:
        case "hash":
            return _fields(value)
        case "list":
            return [_document(item) for item in value]
        case "set":
            return [_document(member) for member in sorted(value)]
        case "zset":
            return [{"member": _document(member), "score": _score(score)} for member, score in _pairs(value)]
        case "stream":  # an entry's id is only the time at which it was added
            return [_fields(fields) for _, fields in value]
    return _document(value)


def _pairs(flat: list[bytes]) -> list[tuple[bytes, bytes]]:
    return list(zip(flat[::2], flat[1::2], strict=True))


def _fields(flat: list[bytes]) -> dict[str, Any]:
    return {_text(name): _document(value) for name, value in sorted(_pairs(flat))}


def _score(raw: bytes) -> Any:
    return raw.decode() if raw.endswith(b"inf") else json.loads(raw)


def _document(raw: bytes) -> Any:
    """JSON is opened up, so that one field that varies does not hide the others."""
    if raw.startswith((b"{", b"[")):
        with suppress(ValueError, RecursionError):
            document = json.loads(raw)
            json.dumps(document, ensure_ascii=False, allow_nan=False).encode()  # or it would spoil the row
            return document
    return _text(raw)


def _text(raw: bytes) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return "\\x" + raw.hex()
