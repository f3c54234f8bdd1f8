"""The values in a request, wherever they stand: path, query, headers, JSON, forms and multipart."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, NamedTuple
from urllib.parse import quote, unquote, unquote_plus

from feynman_harness.scenario.case import Case
from feynman_harness.values import parse_json, to_json

Place = Literal["path", "query", "header", "body", "key"]

PARAMETER = re.compile(r"(?<![^&])([^&=]*)=([^&]*)")
BOUNDARY = re.compile(r'multipart/.*\bboundary=(?:"([^"]+)"|([^\s;]+))', re.IGNORECASE)
PART_NAME = re.compile(rb'(?i:content-disposition):.*?[ ;]name="?([^";\r\n]*)')


class Field(NamedTuple):
    place: Place
    """`key` is the key of a JSON object."""
    name: str
    """What the request calls the value. For a segment of the path, that is the segment before it."""
    value: str | int
    within: str = ""
    """The names of the JSON objects around it, with a dot after each."""
    is_json: bool = False


Change = Callable[[Field], str | int]


def fields_of(case: Case) -> list[Field]:
    found: list[Field] = []

    def note(field: Field) -> str | int:
        found.append(field)
        return field.value

    rewrite(case, note)
    return found


def rewrite(case: Case, change: Change) -> Case:
    """The case with each value changed. What stays the same keeps its bytes, which may be signed."""
    return replace(
        case,
        path=rewrite_url(case.path, change),
        headers={name: str(change(Field("header", name, value))) for name, value in case.headers.items()},
        body=rewrite_body(case.body, case.headers.get("content-type", ""), change),
    )


def rewrite_url(url: str, change: Change) -> str:
    path, mark, query = url.partition("?")
    segments, before = [], ""
    for segment in path.split("/"):
        text = unquote(segment)
        changed = str(change(Field("path", before, text))) if text else text
        segments.append(segment if changed == text else quote(changed, safe=":@="))
        before = text
    return "/".join(segments) + mark + _parameters(query, "query", change)


def rewrite_body(body: bytes, content_type: str, change: Change) -> bytes:
    if boundary := BOUNDARY.match(content_type):
        delimiter = b"--" + (boundary[1] or boundary[2]).encode()
        return delimiter.join(_part(part, change) for part in body.split(delimiter))
    try:
        text = body.decode()
    except UnicodeDecodeError:
        return body
    is_form = "x-www-form-urlencoded" in content_type.lower() and not text.startswith(("{", "["))
    changed = _parameters(text, "body", change) if is_form else _text(text, "", change)
    return changed.encode(errors="replace")


def rewrite_json(value: Any, change: Change, name: str = "", within: str = "") -> Any:
    if isinstance(value, dict):
        inner = f"{within}{name}." if name else within
        return {
            str(change(Field("key", name, key, within))): rewrite_json(item, change, key, inner)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [rewrite_json(item, change, name, within) for item in value]
    return change(Field("body", name, value, within, True)) if type(value) in (str, int) else value


def _text(text: str, name: str, change: Change) -> str:
    try:
        value = parse_json(text)
    except ValueError:
        value = None
    if not isinstance(value, dict | list):
        return text and str(change(Field("body", name, text)))
    changed = rewrite_json(value, change, name)
    return text if changed == value else to_json(changed)


def _parameters(query: str, place: Place, change: Change) -> str:
    def changed(match: re.Match[str]) -> str:
        text = unquote_plus(match[2])
        value = str(change(Field(place, unquote_plus(match[1]), text)))
        return match[0] if value == text else f"{match[1]}={quote(value, safe='')}"

    return PARAMETER.sub(changed, query)


def _part(part: bytes, change: Change) -> bytes:
    head, gap, content = part.partition(b"\r\n\r\n")
    name = PART_NAME.search(head)
    if not name or not content.endswith(b"\r\n"):
        return part
    try:
        text = _text(content[:-2].decode(), name[1].decode(), change)
    except UnicodeDecodeError:
        return part
    return head + gap + text.encode(errors="replace") + b"\r\n"
