"""A HAR entry's request body, as near to the bytes that were sent as the browser's export allows."""

import base64
import re
from typing import Any
from urllib.parse import urlencode

from feynman_harness.scenario.case import BadRecord, NotReplayed, whole_number
from feynman_harness.scenario.fields import BOUNDARY
from feynman_harness.scenario.sources.declared import encoded
from feynman_harness.target.request import Body, Upload

FIREFOX_LIMIT = 2**20
# Firefox may begin the text with the headers of its upload stream.
UPLOAD_HEADERS = re.compile(r"Content-Type: ([^\r\n]+)\r\nContent-Length: (\d+)\r\n\r\n")
ONE_PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="


def request_body(request: dict[str, Any], headers: dict[str, str]) -> bytes:
    """Also corrects the headers that describe the body."""
    posted = request.get("postData") or {}
    text, params = posted.get("text") or "", posted.get("params") or []
    if upload := UPLOAD_HEADERS.match(text):
        text = text[upload.end() :]
        headers |= {"content-type": upload[1], "content-length": upload[2]}
    if posted.get("mimeType"):
        headers.setdefault("content-type", posted["mimeType"])
    kind, size = (
        headers.get("content-type", ""),
        whole_number(headers.get("content-length"), "Content-Length"),
    )
    # The format allows `text` or `params`. Browsers write both, and then `text` is the exact one.
    if text and posted.get("encoding") == "base64":
        return from_base64(text)
    if text:
        return _from_text(text, size, headers)
    if params and kind.lower().startswith("multipart/"):
        return _from_parts(params, headers)
    if params:
        return urlencode([(param["name"], param.get("value") or "") for param in params]).encode()
    if size or whole_number(request.get("bodySize"), "bodySize") > 0:
        raise NotReplayed("its request body was not recorded")
    return b""


def from_base64(text: str) -> bytes:
    try:
        return base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise BadRecord("a body is marked as base64 and is not") from None


def _from_text(text: str, size: int, headers: dict[str, str]) -> bytes:
    body = text.encode(errors="replace")
    # Bytes that are not UTF-8 are exported as one character each.
    if len(body) != size == len(text) and max(text) <= "\xff":
        return text.encode("latin-1")
    headers.pop("content-encoding", None)
    if size > len(body) and size > FIREFOX_LIMIT <= len(body) + 4:
        raise NotReplayed("its request body was cut short by the browser")
    if (boundary := BOUNDARY.match(headers.get("content-type", ""))) and size != len(body):
        delimiter = b"--" + (boundary[1] or boundary[2]).encode()
        return delimiter.join(map(_with_file, body.split(delimiter)))
    return body


def _with_file(part: bytes) -> bytes:
    """Chrome leaves an uploaded file's content out, or garbles it. A small file takes its place."""
    head, gap, content = part.partition(b"\r\n\r\n")
    is_lost = content == b"\r\n" or "\ufffd".encode() in content
    if not (is_lost and re.search(rb'filename="[^"]', head)):
        return part
    return head + gap + _small_file(head.decode(errors="replace")) + b"\r\n"


def _small_file(description: str) -> bytes:
    return base64.b64decode(ONE_PIXEL) if "image/" in description else b"not recorded\n"


def _from_parts(params: list[dict[str, Any]], headers: dict[str, str]) -> bytes:
    parts: dict[str, list[str | Upload]] = {}
    for param in params:
        value: str | Upload = str(param.get("value") or "")
        if (param.get("fileName") or "").strip() or value == "(binary)":
            kind = param.get("contentType") or None
            content = (
                _small_file(kind or "") if value in ("", "(binary)") else str(value).encode(errors="replace")
            )
            value = Upload(
                filename=param.get("fileName") or "file", base64=base64.b64encode(content), content_type=kind
            )
        parts.setdefault(param["name"], []).append(value)
    content_type, body = encoded(Body.model_validate({"multipart": parts}))
    headers |= content_type
    return body
