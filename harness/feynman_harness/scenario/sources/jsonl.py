"""Traffic as JSON Lines: one request a line, in the form of a target file's `request`."""

import json
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, TextIO

from pydantic import ValidationError

from feynman_harness.scenario.case import (
    MAX_RECORD_BYTES,
    BadRecord,
    Case,
    OverLimit,
    Response,
    ScriptedReply,
    build_case,
    whole_number,
)
from feynman_harness.values import TooDeep, parse_body, parse_json, to_json

FIELDS: dict[str, tuple[Any, str]] = {
    "method": (str, "a string"),
    "path": (str, "a string"),
    "url": (str, "a string"),
    "headers": (dict, "an object"),
    "json": (object, "JSON"),
    "body": (str | dict | list, "a string"),
    "user": (str | int, "a string"),
    "name": (str, "a string"),
    "response": (dict, "an object"),
    "model": (list, "a list of replies"),
}


def records(file: TextIO) -> Iterator[tuple[str, str]]:
    number = 0
    while line := file.readline(MAX_RECORD_BYTES + 1):
        number += 1
        if len(line) > MAX_RECORD_BYTES:
            raise OverLimit(f"line {number} is {OverLimit.of_size()}")
        # Files that were joined with `cat` have a byte order mark at each joint.
        if line := line.strip().removeprefix("\ufeff"):
            yield f"line {number}", line


def read(source: str, line: str) -> tuple[Case, float]:
    record = _fields(_parse(source, line))
    url = record.get("path") or record.get("url")
    if not url:
        raise BadRecord("it has no 'path'")
    headers = {name.lower(): _header(value) for name, value in (record.get("headers") or {}).items()}
    body = record.get("body")
    if record.get("json") is not None and body is not None:
        raise BadRecord("it has both 'json' and 'body'")
    if record.get("json") is not None or isinstance(body, dict | list):
        body = to_json(record["json"] if body is None else body)
        headers.setdefault("content-type", "application/json")
    if body is not None and not record.get("method"):
        raise BadRecord("it has a body but no 'method'")
    content = (body or "").encode(errors="surrogatepass")
    if isinstance(record.get("body"), str) and isinstance(parse_body(content), dict | list):
        headers.setdefault("content-type", "application/json")
    user = {"user": None if record["user"] is None else str(record["user"])} if "user" in record else {}
    case = build_case(
        source,
        (record.get("method") or "GET").strip(),
        url,
        headers.items(),
        content,
        name=record.get("name"),
        recorded=_response(record.get("response") or {}),
        replies=tuple(map(_reply, record.get("model") or ())),
        **user,
    )
    return case, 0


def _parse(source: str, line: str) -> Any:
    try:
        return parse_json(line)
    except TooDeep as error:
        raise OverLimit(f"{source} is {error}") from None
    except json.JSONDecodeError as error:
        if line in ("[", "{"):
            raise BadRecord("JSON Lines holds one whole object a line, with no list around them") from None
        raise BadRecord(f"not JSON ({error.msg}, at column {error.colno})") from None
    except ValueError as error:
        raise BadRecord(str(error)) from None


def _fields(record: Any) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise BadRecord("not a JSON object (JSON Lines holds one object a line, with no list around them)")
    fields = {key.lower(): value for key, value in record.items()}
    if isinstance(request := fields.pop("request", None), dict):
        fields |= _fields(request)
    for key, value in fields.items():
        if key in FIELDS:
            kind, words = FIELDS[key]
            if value is not None and not isinstance(value, kind):
                raise BadRecord(f"'{key}' must be {words}")
        # Logs have fields of their own, but a misspelt one of ours would quietly change the request.
        elif meant := _misspelt(key):
            raise BadRecord(f"unknown key '{key}'. Did you mean '{meant}'?")
    return fields


@lru_cache(maxsize=256)
def _misspelt(key: str) -> str | None:
    return next(iter(get_close_matches(key, FIELDS, n=1, cutoff=0.75)), None)


def _header(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_header, value))
    return value if isinstance(value, str) else to_json(value)


def _reply(reply: Any) -> ScriptedReply:
    try:
        return ScriptedReply.model_validate({"content": reply} if isinstance(reply, str) else reply)
    except ValidationError:
        raise BadRecord("a reply in 'model' is text, or has 'content', 'finish_reason' or 'status'") from None


def _response(response: dict[str, Any]) -> Response:
    body = response.get("json", response.get("body"))
    if "json" not in response and isinstance(body, str):
        body = parse_body(body.encode(errors="surrogatepass"))
    headers = response.get("headers") or {}
    if not isinstance(headers, dict):
        raise BadRecord("the response's 'headers' must be an object")
    location = next((_header(value) for name, value in headers.items() if name.lower() == "location"), None)
    return Response(whole_number(response.get("status"), "status") or None, body, location)
