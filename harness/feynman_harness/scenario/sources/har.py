"""Traffic as HAR 1.2, streamed an entry at a time."""

import base64
from collections.abc import Iterator
from typing import Any, TextIO
from urllib.parse import urlencode

import ijson

from feynman_harness.scenario.case import (
    MAX_RECORD_BYTES,
    BadRecord,
    Case,
    NotReplayed,
    OverLimit,
    Response,
    build_case,
    whole_number,
)
from feynman_harness.values import MAX_DEPTH, TooDeep, instant, parse_body

# Chromium's `_resourceType` and the Fetch standard's `Sec-Fetch-Dest`, for what a page loads by itself.
ASSETS = {"image", "font", "stylesheet", "style", "script", "media", "audio", "video", "manifest"}
LARGEST_CHUNK = 2**20
ENTRIES = ["log", "entries", None]


class Broken(Exception):
    """The file is not a HAR, or ends in the middle."""


class _Metered:
    """Feeds the parser, which buffers a whole string, and stops it once an entry has grown too large."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self.used = 0

    def read(self, size: int) -> bytes:
        # The parser starts an unfinished string again with each chunk, so chunks grow with the entry.
        chunk = self._file.read(size and max(size, min(self.used // 2, LARGEST_CHUNK))).encode()
        if self.used > MAX_RECORD_BYTES:
            raise OverLimit.of_size()
        self.used += len(chunk)
        return chunk


def records(file: TextIO) -> Iterator[tuple[str, Any]]:
    metered = _Metered(file)
    keys: list[str | None] = []  # the way down to the current value; None stands for a list
    builder, number, found = None, 1, False
    try:
        for event, value in ijson.basic_parse(metered):
            if builder is None and keys == ENTRIES and event != "end_array":
                builder = ijson.ObjectBuilder()
            if event == "map_key":
                keys[-1] = value
            elif event in ("start_map", "start_array"):
                keys.append(None)
                found = found or keys == ENTRIES
                if len(keys) > MAX_DEPTH:
                    raise OverLimit(TooDeep())
            elif event in ("end_map", "end_array"):
                keys.pop()
            if builder is not None:
                builder.event(event, value)
                if len(keys) == len(ENTRIES):
                    yield f"entry {number}", builder.value
                    builder, number, metered.used = None, number + 1, 0
    except OverLimit as error:
        raise OverLimit(f"entry {number} is {error}") from None
    except ijson.JSONError as error:
        # Only the first line: the rest quotes the file, which may hold a credential just there.
        raise Broken(f"its JSON breaks off at entry {number}: {str(error).splitlines()[0]}") from None
    if not found:
        raise Broken("it has no list at log.entries, as a HAR file must")


def read(source: str, entry: Any) -> tuple[Case, float | None]:
    """The case and its start time. HAR does not promise that entries are in that order."""
    try:
        request, response = entry["request"], entry.get("response") or {}
        headers = _headers(request)
        _refuse_what_is_not_an_api_call(entry, dict(headers))
        body = _request_body(request, headers)
        recorded = Response(
            whole_number(response.get("status"), "status") or None,  # 0: the browser got no answer
            _response_body(response.get("content") or {}),
            dict(_headers(response)).get("location") or response.get("redirectURL") or None,
        )
        case = build_case(source, request["method"], request["url"], headers, body, recorded=recorded)
        started = instant(entry.get("startedDateTime") or "")
    except KeyError as error:
        raise BadRecord(f"it has no {error}") from None
    except (TypeError, AttributeError):
        raise BadRecord("a field has a type that HAR does not allow") from None
    return case, started.seconds if started else None


def _headers(message: dict[str, Any]) -> list[tuple[str, str]]:
    return [(header["name"].lower(), str(header["value"])) for header in message.get("headers") or ()]


def _refuse_what_is_not_an_api_call(entry: dict[str, Any], headers: dict[str, str]) -> None:
    if headers.get("upgrade", "").lower() == "websocket" or entry.get("_resourceType") == "websocket":
        raise NotReplayed("a WebSocket")
    if headers.get("accept") == "text/event-stream":
        raise NotReplayed("an event stream")
    if entry.get("_resourceType") in ASSETS or headers.get("sec-fetch-dest") in ASSETS:
        raise NotReplayed("a page's image, font, style or script")


def _request_body(request: dict[str, Any], headers: list[tuple[str, str]]) -> bytes:
    posted = request.get("postData") or {}
    kind, params = posted.get("mimeType") or "", posted.get("params") or []
    if kind and "content-type" not in dict(headers):
        headers.append(("content-type", kind))
    # The format allows `text` or `params`. Browsers write both, and then `text` is the exact one.
    if posted.get("text"):
        if any(param.get("fileName") and param.get("value") in (None, "", "(binary)") for param in params):
            raise NotReplayed("its uploaded file was not recorded")
        if posted.get("encoding") != "base64":
            headers[:] = [header for header in headers if header[0] != "content-encoding"]
        return _bytes(posted)
    if params and not kind.lower().startswith("multipart/"):
        return urlencode([(param["name"], param.get("value") or "") for param in params]).encode()
    declared = dict(headers).get("content-length", "0").strip()
    if params or whole_number(request.get("bodySize"), "bodySize") > 0 or declared not in ("", "0"):
        raise NotReplayed("its request body was not recorded")
    return b""


def _response_body(content: dict[str, Any]) -> Any:
    if content.get("text"):
        return parse_body(_bytes(content))
    return "" if content.get("size") == 0 else None


def _bytes(content: dict[str, Any]) -> bytes:
    if content.get("encoding") != "base64":
        return bytes(content["text"].encode())
    try:
        return base64.b64decode("".join(content["text"].split()), validate=True)
    except ValueError:
        raise BadRecord("a body is marked as base64 and is not") from None
