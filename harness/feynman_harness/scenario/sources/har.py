"""Traffic as HAR 1.2, streamed an entry at a time."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TextIO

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
from feynman_harness.scenario.sources.posted import from_base64, request_body
from feynman_harness.values import MAX_DEPTH, TooDeep, instant

# Chromium's `_resourceType` and the Fetch standard's `Sec-Fetch-Dest`, for what a page loads by itself.
ASSETS = {"image", "font", "stylesheet", "style", "script", "media", "audio", "video", "manifest"}
ASSET_TYPE = re.compile(r"(image|font|audio|video)/|text/css|\w+/(x-)?(javascript|font)")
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
        listed = _headers(request)
        # Of two, the first: Firefox adds the headers of a multipart body's parts to the request's.
        headers = dict(reversed(listed))
        _refuse_what_is_not_an_api_call(entry, headers)
        body = request_body(request, headers)
        listed = [pair for pair in listed if not pair[0].startswith("content-")]
        listed += [pair for pair in headers.items() if pair[0].startswith("content-")]
        recorded = _response(response)
        case = build_case(source, request["method"], request["url"], listed, body, recorded=recorded)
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
    # Firefox names no type, and sends no Sec-Fetch headers over plain HTTP.
    destination = entry.get("_resourceType") or headers.get("sec-fetch-dest")
    media_type = ((entry.get("response") or {}).get("content") or {}).get("mimeType") or ""
    is_static = not destination and "referer" in headers and ASSET_TYPE.match(media_type)
    if entry["request"]["method"].upper() == "GET" and (
        is_static or headers.get("accept", "").startswith("image/")
    ):
        destination = "image"
    if destination in ASSETS or headers.get("sec-fetch-dest") in ASSETS:
        raise NotReplayed("a page's image, font, style or script")
    if (headers.get("sec-fetch-site"), headers.get("sec-fetch-mode")) == ("cross-site", "no-cors"):
        raise NotReplayed("a beacon to another site")


def _response(response: dict[str, Any]) -> Response:
    content, headers = response.get("content") or {}, _headers(response)
    for name, value in (("location", response.get("redirectURL")), ("content-type", content.get("mimeType"))):
        if value and name not in dict(headers):
            headers.append((name, value))
    body = b"" if content.get("size") == 0 else None
    if text := content.get("text"):
        with suppress(BadRecord):  # Firefox cuts a long answer short, even in the middle of its base64
            body = from_base64(text) if content.get("encoding") == "base64" else text.encode(errors="replace")
    # A status of 0 means that the browser got no answer.
    return Response.build(whole_number(response.get("status"), "status") or None, headers, body)
