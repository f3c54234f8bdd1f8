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
from feynman_harness.scenario.actions import ACTIONS
from feynman_harness.values import UUID, parse_answer

MAX_RECORD_BYTES = 32 * 2**20
DEFAULT_USER = "shadow-user"
STILL_OPEN = "(still open)"
"""The name of a last event, which the client adds to a stream that it hung up on."""
DEFAULT_ORIGIN = "http://service.test"
"""Stands for the service's own address in a recording."""

CREDENTIAL = re.compile(
    r"(^|[-_])(auth|authorization|authentication|cookie|token|jwt|api-?_?key|secret|password|signature)$",
    re.IGNORECASE,
)
# These describe the recorded connection.
TRANSPORT = re.compile(
    r":.*|host|connection|keep-alive|content-length|transfer-encoding|te|trailer|upgrade|expect"
    r"|accept-encoding|proxy-.*|forwarded|x-forwarded-.*|via"
)
CACHE_CONDITIONS = ("if-none-match", "if-modified-since")
READING_METHODS = ("GET", "HEAD", "OPTIONS")
EXPIRED = re.compile(r"max-age=(0+\b|-)|expires=[^;]*[ -]19[67]\d", re.IGNORECASE)
HTTP_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
API_VERSION = r"(?:v\d+(?:\.\d+|(?:alpha|beta)\d*)?|(?<=/api/)\d\.\d|(?<=^/)\d\.\d|oauth2)(?:/|$)"
VARIABLE_SEGMENT = re.compile(rf"(?<=/)(?!{API_VERSION})(?:{UUID}|[^/]*[\d%][^/]*|\w{{20,}})(?=/|$)")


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
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    """By their names in lower case. A header that is repeated has one line for each value."""

    @classmethod
    def of(cls, response: httpx.Response) -> "Response":
        return cls.build(response.status_code, response.headers.multi_items(), response.content)

    @classmethod
    def build(
        cls, status: int | None, headers: Iterable[tuple[str, str]], content: bytes | None
    ) -> "Response":
        joined: dict[str, str] = {}
        for written, value in headers:
            name = written.lower()
            joined[name] = f"{joined[name]}\n{value}" if name in joined else value
        body = None if content is None else parse_answer(content, joined.get("content-type", ""))
        return cls(status, body, joined)

    @property
    def has_values(self) -> bool:
        """Whether enough was recorded to show the ids that it gave."""
        return bool(self.body) or "location" in self.headers

    @property
    def cookies(self) -> dict[str, str]:
        """Those that it sets. One that it deletes has no value."""
        cookies = {}
        for line in filter(None, self.headers.get("set-cookie", "").split("\n")):
            pair, _, attributes = line.partition(";")
            name, _, value = pair.strip().partition("=")
            cookies[name] = "" if EXPIRED.search(attributes) else value
        return cookies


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
    capture: dict[str, str] = field(default_factory=dict)
    """For a declared request: by the slot that is to keep a value, how to find it in the answer."""
    placeholders: dict[str, str] = field(default_factory=dict)
    """For a declared request: the slot that each {name} is filled from."""
    origin: str = field(default=DEFAULT_ORIGIN, compare=False)
    """Where it went when it was recorded. It is never sent there."""
    stand_ins: tuple[str, ...] = ()
    """The made-up values that `feynman record` wrote in place of its secrets."""
    own_jars: tuple[str, ...] = ()
    """The cookie jars of the browser that sent it, where the recording shows that."""

    @property
    def jars(self) -> tuple[str, ...]:
        """The names of the jars whose cookies go with it. The first takes the cookies that its answer sets."""
        # One who is known by a recorded credential signed in before having it, as the default user.
        users = (self.user, DEFAULT_USER) if self.credentials and self.user else (self.user,)
        return self.own_jars or tuple(dict.fromkeys(map(repr, users)))

    @property
    def is_read(self) -> bool:
        return self.method in READING_METHODS

    @property
    def subject(self) -> str:
        """The word in its path for what it is about: `orders` in `/v1/orders/3` and in `/orders/create`."""
        words = [
            w.removesuffix(".json") for w in self.path.partition("?")[0].split("/") if not re.search(r"\d", w)
        ]
        nouns = [word for word in words if word and word.lower() not in ACTIONS]
        return nouns[-1] if nouns else ""

    @property
    def route(self) -> str:
        return f"{self.method} {VARIABLE_SEGMENT.sub('{id}', self.path.partition('?')[0])}"


def cookies_in(header: str) -> dict[str, str]:
    """HTTP/2 sends each cookie in a header of its own, and those are joined with commas."""
    pairs = (pair.strip().partition("=") for pair in re.split(r";|, (?=[^\s=;,]+=)", header))
    return {name: value for name, _, value in pairs if name}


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
        # A read's condition is about the recorded client's cache. A write's is part of what it asks.
        if TRANSPORT.fullmatch(name) or (name in CACHE_CONDITIONS and method.upper() in READING_METHODS):
            continue
        if not HTTP_TOKEN.fullmatch(name) or re.search(r"[\r\n\0]", value):
            raise BadRecord("a header has a character that HTTP forbids")
        group = credentials if CREDENTIAL.search(name) else kept
        group[name] = f"{group[name]}, {value.strip()}" if name in group else value.strip()
    if method.upper() == "CONNECT":
        raise NotReplayed("a tunnel")
    recorded = rest.get("recorded", Response())
    rest.setdefault("user", None if recorded.status == 401 else _user(credentials))
    if origin := re.match(r"(https?://)(?:[^/?#]*@)?([^/?#]+)", url.strip(), re.IGNORECASE):
        rest["origin"] = (origin[1] + origin[2]).lower()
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
    digest = hashlib.sha256(proof.encode(errors="replace")).hexdigest()
    return subject_of_token(proof.split()[-1]) or f"user-{digest[:8]}"


def subject_of_token(token: str) -> str | None:
    try:
        subject = jwt.decode(token, options={"verify_signature": False}).get("sub")
    except (jwt.InvalidTokenError, UnicodeError):
        return None
    return str(subject) if subject else None
