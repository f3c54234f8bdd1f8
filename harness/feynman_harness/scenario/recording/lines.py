"""Recorded exchanges as JSON Lines, with stand-ins for their secrets."""

import base64
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from feynman_harness.scenario.case import DEFAULT_ORIGIN, DEFAULT_USER, TRANSPORT, Response, subject_of_token
from feynman_harness.scenario.embedded import looks_generated
from feynman_harness.scenario.fields import Field, rewrite_body, rewrite_json, rewrite_url
from feynman_harness.scenario.offers import UNCARRIED_HEADER
from feynman_harness.scenario.recording.disguise import Disguise
from feynman_harness.scenario.recording.proxy import LARGEST_ANSWER, Exchange
from feynman_harness.scenario.stand_ins import essence
from feynman_harness.values import EVENT_STREAM, parse_json, to_json

# These describe the recorded client, and would change the file with each new version of it.
INCIDENTAL_HEADER = re.compile(r"sec-.*|priority|dnt|pragma|upgrade-insecure-requests")

Edit = Callable[[str, str, bool], str]
"""Takes a value's name, its text and whether it is data, and gives the text to write."""


class Lines:
    def __init__(self, disguise: Disguise, port: str, token_header: str | None, token: str | None) -> None:
        """`token_header` is the header for which a replay can make tokens of its own, if there is one.

        `token` is the default user's, if the recorded command was given one.
        """
        self.originals: dict[str, str] = {}
        """The secrets that a replay may need, and cannot find in the target's files."""
        self._disguise = disguise
        self._address = re.compile(rf"http://(?:127\.0\.0\.1|localhost):{port}\b")
        self._token_header = token_header
        self._token = token
        self._issued: set[str] = set()
        self._sent: set[str] = set()

    def of(self, exchanges: Iterable[Exchange]) -> Iterator[str]:
        """Goes through the exchanges twice, since a secret may first turn up under an innocent name."""
        for exchange in exchanges:
            self._disguise.learn("", exchange.path)
            for message in (_request(exchange, self._learn), _answer(exchange, self._learn)):
                self._disguise.learn_within(message.get("json"))
        return map(self._line, exchanges)

    def _learn(self, name: str, text: str, _: bool) -> str:
        self._disguise.learn(name, text)
        return text

    def _hide(self, name: str, text: str, is_data: bool) -> str:
        return self._disguise.hide(name, self._address.sub(DEFAULT_ORIGIN, text), is_data=is_data)

    def _line(self, exchange: Exchange) -> str:
        used = self._disguise.used
        user = self._user(exchange)
        cookie = "; ".join(value for name, value in exchange.headers if name == "cookie")
        cookie = self._hide("cookie", cookie, False)
        used.clear()  # a replay sends only the cookies that it was given
        exchange.headers = [(name, value) for name, value in exchange.headers if name != "cookie"]
        record = _request(exchange, self._hide)
        if "base64" in record:
            hidden = self._disguise.hide_in_bytes(base64.b64decode(record["base64"]))
            record["base64"] = base64.b64encode(hidden).decode()
        if cookie:
            record.setdefault("headers", {})["cookie"] = cookie
        record |= {key: name and self._hide("", name, False) for key, name in user.items()}
        if needed := {made: secret for made, secret in used.items() if essence(secret) not in self._issued}:
            record["stand_ins"] = sorted(needed)
        self._sent |= set(map(essence, needed.values()))
        self.originals |= {made: s for made, s in needed.items() if not self._disguise.is_committed(s)}
        used.clear()
        if answer := _answer(exchange, self._hide):
            record["response"] = answer
        self._issued |= {essence(secret) for secret in used.values() if looks_generated(secret)} - self._sent
        return to_json(record)

    def _user(self, exchange: Exchange) -> dict[str, str | None]:
        """Where a replay can make tokens, it is told whose to make, and the recorded one is dropped."""
        if self._token_header is None:
            return {}
        token = dict(exchange.headers).get(self._token_header, "").rpartition(" ")[2]
        subject = subject_of_token(token) if essence(token) not in self._issued else None
        subject = DEFAULT_USER if token == self._token else subject
        if subject is None or exchange.status == 401:
            return {"user": None}
        exchange.headers = [header for header in exchange.headers if header[0] != self._token_header]
        return {"user": subject}


def _request(exchange: Exchange, edit: Edit) -> dict[str, Any]:
    headers: dict[str, str] = {}
    for name, value in exchange.headers:
        if not (TRANSPORT.fullmatch(name) or INCIDENTAL_HEADER.fullmatch(name) or value == "*/*"):
            headers[name] = ", ".join(filter(None, [headers.get(name), edit(name, value, False)]))
    content_type = headers.get("content-type", "")
    body = rewrite_body(exchange.body, content_type, _as_change(edit))
    is_signed = any("signature" in name or "hmac" in name for name in headers)
    record = {
        "method": exchange.method,
        "path": rewrite_url(exchange.path, _as_change(edit)),
        "headers": headers,
    }
    if content_type == "application/json" and not is_signed and isinstance(value := _json(body), dict | list):
        del headers["content-type"]
        record["json"] = value
    elif body:
        record |= _raw(body)
    return {key: value for key, value in record.items() if value or key != "headers"}


def _raw(body: bytes) -> dict[str, str]:
    with suppress(UnicodeDecodeError):
        return {"body": body.decode()}
    return {"base64": base64.b64encode(body).decode()}


def _answer(exchange: Exchange, edit: Edit) -> dict[str, Any]:
    if exchange.status is None:
        return {}
    headers: dict[str, list[str]] = {}
    for name, value in exchange.answer_headers:
        if name == "set-cookie" or not UNCARRIED_HEADER.fullmatch(name):
            headers.setdefault(name, []).append(edit(name, value, False))
    answer: dict[str, Any] = {"status": exchange.status}
    if headers:
        answer["headers"] = {
            name: values[0] if len(values) == 1 else values for name, values in headers.items()
        }
    content = bytes(exchange.answer)
    seen = Response.build(exchange.status, exchange.answer_headers, content)
    if EVENT_STREAM in seen.headers.get("content-type", "") or _json(content) is not None:
        answer["json"] = rewrite_json(seen.body, _as_change(edit))
    elif isinstance(seen.body, str) and seen.body:
        answer["body"] = edit("", seen.body, True)[:LARGEST_ANSWER]
    return answer


def _as_change(edit: Edit) -> Callable[[Field], str | int]:
    def change(field: Field) -> str | int:
        is_data = field.place not in ("key", "path")
        text = edit(field.name if is_data else "", str(field.value), is_data)
        return int(text) if isinstance(field.value, int) and re.fullmatch(r"-?\d+", text) else text

    return change


def _json(body: bytes) -> Any:
    with suppress(ValueError):
        return parse_json(body.decode())
    return None
