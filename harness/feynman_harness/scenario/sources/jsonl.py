"""Traffic as JSON Lines: one request a line, in the form of a target file's `request`."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any, TextIO

import httpx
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
from feynman_harness.scenario.sources.declared import encoded
from feynman_harness.scenario.sources.posted import from_base64
from feynman_harness.target.request import Body
from feynman_harness.values import TooDeep, parse_body, parse_json, to_json

FIELDS: dict[str, tuple[Any, str]] = {
    "method": (str, "a string"),
    "path": (str, "a string"),
    "url": (str, "a string"),
    "headers": (dict, "an object"),
    "json": (object, "JSON"),
    "body": (str | dict | list, "a string"),
    "base64": (str, "a string"),
    "form": (dict, "an object"),
    "multipart": (dict, "an object"),
    "stand_ins": (list, "a list"),
    "user": (str | int, "a string"),
    "name": (str, "a string"),
    "response": (dict, "an object"),
    "model": (list, "a list of replies"),
}
BODIES = ("json", "body", "base64", "form", "multipart")
# A slip in one of these would quietly change the request. Logs have `host`, `mode`, `users` and more of their own.
SPELLINGS = {
    "method": ("method",),
    "path": ("path", "url"),
    "headers": ("headers",),
    "response": ("response",),
}
SPELLINGS |= {"json": BODIES, "body": BODIES, "multipart": BODIES, "user": ("user",), "model": ("model",)}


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
    content = _body(record, headers)
    if isinstance(query := record.get("query") or record.get("params"), dict) and "?" not in url:
        url += f"?{httpx.QueryParams(query)}"
    user = {"user": None if record["user"] is None else str(record["user"])} if "user" in record else {}
    case = build_case(
        source,
        (record.get("method") or "GET").strip(),
        url,
        headers.items(),
        content,
        name=record.get("name"),
        recorded=_response(_logged_status(record) | (record.get("response") or {})),
        stand_ins=tuple(map(str, record.get("stand_ins") or ())),
        replies=tuple(map(_reply, record.get("model") or ())),
        **user,
    )
    return case, 0


def _body(record: dict[str, Any], headers: dict[str, str]) -> bytes:
    """Also sets the Content-Type header where the record leaves it out."""
    named = [key for key in BODIES if record.get(key) is not None]
    if not named:
        return b""
    if len(named) > 1:
        raise BadRecord(f"it has both '{named[0]}' and '{named[1]}'")
    if not record.get("method"):
        raise BadRecord("it has a body but no 'method'")
    key, body = named[0], record[named[0]]
    if key == "base64":
        return from_base64(body)
    if key in ("form", "multipart"):
        try:
            content_type, content = encoded(Body.model_validate({key: body}))
        except ValidationError:
            raise BadRecord(f"a value in '{key}' is text, a list, or in 'multipart' a file") from None
        headers |= content_type
        return content
    text = body if key == "body" and isinstance(body, str) else to_json(body)
    content = text.encode(errors="surrogatepass")
    if key == "json" or isinstance(parse_body(content), dict | list):
        headers.setdefault("content-type", "application/json")
    return content


def _logged_status(record: dict[str, Any]) -> dict[str, Any]:
    """Access logs have the status beside the request."""
    status = str(record.get("status", record.get("status_code")))
    return {"status": status} if re.fullmatch(r"[1-5]\d\d(\.0)?", status) else {}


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
        elif meant := _misspelt(key):
            is_absent = not any(other in fields for other in SPELLINGS[meant])
            if is_absent and isinstance(value, FIELDS[meant][0]):
                raise BadRecord(f"unknown key '{key}'. Did you mean '{meant}'?")
    return fields


@lru_cache(maxsize=256)
def _misspelt(key: str) -> str | None:
    """The key of ours from which this is one slip away: letters swapped, or one missing or added."""
    for ours in [] if key.removesuffix("s") in SPELLINGS else SPELLINGS:
        shorter, longer = sorted((key.strip(), ours), key=len)
        if sorted(shorter) == sorted(longer) or shorter in (
            longer[:i] + longer[i + 1 :] for i in range(len(longer))
        ):
            return ours
    return None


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
    headers = response.get("headers") or {}
    if not isinstance(headers, dict):
        raise BadRecord("the response's 'headers' must be an object")
    lines = [
        (name, _header(value))
        for name, values in headers.items()
        for value in (values if isinstance(values, list) else [values])
    ]
    status, body = (
        whole_number(response.get("status"), "status") or None,
        response.get("json", response.get("body")),
    )
    if "json" not in response and isinstance(body, str):
        return Response.build(status, lines, body.encode(errors="surrogatepass"))
    return replace(Response.build(status, lines, None), body=body)
