"""One request of the traffic, stripped of its host and its credentials."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import httpx
import jwt
from pydantic import Field, JsonValue

from feynman_harness.documents import Document
from feynman_harness.values import UUID, parse_body

MAX_RECORD_BYTES = 32 * 2**20
DEFAULT_USER = "shadow-user"

CREDENTIAL = re.compile(
    r"(^|[-_])(auth|authorization|authentication|cookie|token|jwt|api-?_?key|secret|password|signature)$",
    re.IGNORECASE,
)
# These describe the recorded connection, or ask for an answer relative to the recorded server's cache.
TRANSPORT = re.compile(
    r":.*|host|connection|keep-alive|content-length|transfer-encoding|te|trailer|upgrade|expect"
    r"|accept-encoding|proxy-.*|forwarded|x-forwarded-.*|via|if-none-match|if-modified-since"
)
HTTP_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
VARIABLE_SEGMENT = re.compile(rf"(?<=/)(?!v\d+(?:/|$))(?:{UUID}|[^/]*[\d%][^/]*|\w{{20,}})(?=/|$)")


class BadRecord(ValueError):
    """The record was meant to be replayed and cannot be."""


class NotReplayed(Exception):
    """The record is sound, but is nothing that a service can be asked again."""


class OverLimit(Exception):
    """The file is refused whole."""

    @classmethod
    def of_size(cls) -> "OverLimit":
        return cls(f"larger than {MAX_RECORD_BYTES // 2**20} MiB")


class ScriptedReply(Document):
    content: str | dict[str, JsonValue] | None = None
    finish_reason: str | None = "stop"
    status: int = Field(default=200, ge=200, le=599)


@dataclass(frozen=True)
class Response:
    status: int | None = None
    body: Any = None
    """None when it was not recorded. An empty body is the empty string."""
    location: str | None = None

    @classmethod
    def of(cls, response: httpx.Response) -> "Response":
        return cls(response.status_code, parse_body(response.content), response.headers.get("location"))


@dataclass(frozen=True)
class Case:
    source: str
    """Where it is in the file: `line 3` or `entry 3`."""
    method: str
    path: str
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""
    user: str | None = DEFAULT_USER
    credentials: dict[str, str] = field(default_factory=dict, repr=False)
    """Never sent. Kept to recognise one that an earlier response issued, and to send this run's instead."""
    name: str | None = None
    recorded: Response = Response()
    replies: tuple[ScriptedReply, ...] = ()
    """What the model answers to this case's calls, in turn."""
    is_declared: bool = False
    """Written by hand, and so sent as it is written, credentials included."""
    carried: frozenset[str] = frozenset()
    """The values in it that are known to come from earlier requests or their answers."""

    @property
    def route(self) -> str:
        return f"{self.method} {VARIABLE_SEGMENT.sub('{id}', self.path.partition('?')[0])}"


def whole_number(value: Any, name: str) -> int:
    """Some tools write a status or a size as "200" or 200.0. One that is missing is 0."""
    match = re.fullmatch(r"(-?[0-9]{1,18})(\.0*)?", str(value or 0).strip())
    if not match:
        raise BadRecord(f"'{name}' must be a number")
    return int(match[1])


def build_case(
    source: str, method: str, url: str, headers: Iterable[tuple[str, str]], body: bytes, **rest: Any
) -> Case:
    if not HTTP_TOKEN.fullmatch(method):
        raise BadRecord("the method is not an HTTP method")
    kept: dict[str, str] = {}
    credentials: dict[str, str] = {}
    for written, value in headers:
        name = written.strip().lower()
        if TRANSPORT.fullmatch(name):
            continue
        if not HTTP_TOKEN.fullmatch(name) or re.search(r"[\r\n\0]", value):
            raise BadRecord("a header has a character that HTTP forbids")
        group = credentials if CREDENTIAL.search(name) else kept
        group[name] = f"{group[name]}, {value.strip()}" if name in group else value.strip()
    if method.upper() == "CONNECT":
        raise NotReplayed("a tunnel")
    recorded = rest.get("recorded", Response())
    rest.setdefault("user", None if recorded.status == 401 else _user(credentials))
    return Case(source, method.upper(), _path(url), kept, body, credentials=credentials, **rest)


def _path(url: str) -> str:
    """The path and query alone: whatever host was recorded, the request goes to the launched variant."""
    url = url.strip().partition("#")[0]
    if re.search(r"[\0-\x1f\x7f\ud800-\udfff]", url):
        raise BadRecord("the path has a control character")
    if url.startswith("/"):
        return url
    try:
        parts = urlsplit(url)
    except ValueError:
        raise BadRecord("the URL cannot be parsed") from None
    if not parts.scheme:
        raise BadRecord("the path must begin with / or be a whole URL")
    if parts.scheme not in ("http", "https"):
        raise NotReplayed("not an HTTP request")
    return (parts.path or "/") + (f"?{parts.query}" if parts.query else "")


def _user(credentials: dict[str, str]) -> str:
    """A user for each recorded one, so that users who were kept apart still are."""
    # Cookies change from request to request, so they do not tell users apart.
    proof = credentials.get("authorization") or credentials.get("x-api-key")
    if not proof:
        return DEFAULT_USER
    try:
        subject = jwt.decode(proof.split()[-1], options={"verify_signature": False}).get("sub")
    except (jwt.InvalidTokenError, UnicodeError):
        subject = None
    return str(subject or f"user-{hashlib.sha256(proof.encode(errors='replace')).hexdigest()[:8]}")
