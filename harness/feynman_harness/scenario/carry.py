"""Ids that a response returned, put into later requests in place of the recorded ones."""

import re
from dataclasses import replace
from typing import Any
from urllib.parse import quote, unquote

from feynman_harness.scenario.case import CREDENTIAL, Case, Response
from feynman_harness.store import Table
from feynman_harness.values import id_subject, instant, noun, parse_body, to_json

ANY_SUBJECT = "*"
PARAMETER = re.compile(r"(?<![^&])([^&=]*)=([^&]*)")
TOKEN_NAME = re.compile(r"token|jwt|cursor|key$", re.IGNORECASE)


class Carrier:
    """One side's own id for each recorded one."""

    def __init__(self) -> None:
        self._ids = Table()

    def fork(self) -> "Carrier":
        fork = Carrier()
        fork._ids = Table(self._ids)
        return fork

    def learn(self, case: Case, recorded: Response, actual: Response) -> None:
        subject = _last_noun(case.path)
        self._align(recorded.body, actual.body, "", subject, case.method == "POST")
        if recorded.location and actual.location:
            before, after = (
                url.partition("?")[0].rpartition("/") for url in (recorded.location, actual.location)
            )
            self._align(unquote(before[2]), unquote(after[2]), "id", _last_noun(before[0]), True)
        self._ids.keep()

    def carry(self, case: Case) -> Case:
        """The case as this side must be sent it. Of its credentials, only those issued in this run remain."""
        path, mark, query = case.path.partition("?")
        issued = {}
        for name, value in case.credentials.items():
            scheme, space, secret = value.rpartition(" ")
            if own := self._find(secret, None):
                issued[name] = scheme + space + own
        return replace(
            case,
            path=self._path(path) + mark + self._parameters(query, in_url=True),
            headers={name: self._value(value, name) for name, value in case.headers.items()},
            body=self._body(case),
            credentials=issued,
        )

    def _align(self, recorded: Any, actual: Any, name: str, subject: str, created: bool) -> None:
        if isinstance(recorded, dict) and isinstance(actual, dict):
            inner = subject if name in ("", "data", "items", "result", "results") else noun(name)
            for key in recorded:
                if key in actual:
                    self._align(recorded[key], actual[key], key, inner, created)
        elif isinstance(recorded, list) and isinstance(actual, list):
            for before, after in zip(recorded, actual, strict=False):
                self._align(before, after, name, subject, created)
        elif type(recorded) in (str, int) and type(actual) in (str, int) and "" not in (recorded, actual):
            text, own = str(recorded), str(actual)
            named = id_subject(name)
            if _is_small_number(text):
                # Order 3 and user 3 are different things, so a number is known by what it identifies.
                if named is not None:
                    self._remember(f"{named or subject}:{text}", own)
                    if created and name == "id":
                        self._ids.put(f"{ANY_SUBJECT}:{text}", own)
            elif named is not None or TOKEN_NAME.search(name) or _looks_generated(text):
                self._remember(f":{text}", own)

    def _remember(self, key: str, own: str) -> None:
        # The response that created a thing is surer than a later list, whose order may differ.
        if self._ids.get(key) is None:
            self._ids.put(key, own)

    def _find(self, text: str, subject: str | None) -> str | None:
        if not _is_small_number(text):
            return self._ids.get(f":{text}")
        return None if subject is None else self._ids.get(f"{subject or ANY_SUBJECT}:{text}")

    def _path(self, path: str) -> str:
        segments = path.split("/")
        for index, (before, segment) in enumerate(zip(path.split("/"), segments[1:], strict=False), start=1):
            text = unquote(segment)
            own = self._find(text, noun(before))
            if own is None:  # as when `POST /submit` returned the id in `GET /jobs/3`
                own = self._find(text, "")
            if own is not None and own != text:
                segments[index] = quote(own, safe="")
        return "/".join(segments)

    def _parameters(self, query: str, *, in_url: bool) -> str:
        def carried(match: re.Match[str]) -> str:
            own = self._find(unquote(match[2]), id_subject(match[1]))
            if own is None and in_url and CREDENTIAL.search(match[1]):
                own = "replaced"
            return match[0] if own is None else f"{match[1]}={quote(own, safe='')}"

        return PARAMETER.sub(carried, query)

    def _body(self, case: Case) -> bytes:
        body = parse_body(case.body)
        if isinstance(body, str) and "x-www-form-urlencoded" in case.headers.get("content-type", ""):
            return self._parameters(body, in_url=False).encode()
        carried = self._value(body, "")
        # Untouched unless an id is in it: a service may check a signature over the very bytes.
        return case.body if isinstance(body, str) or carried == body else to_json(carried).encode()

    def _value(self, value: Any, name: str) -> Any:
        if isinstance(value, dict):
            return {key: self._value(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self._value(item, name) for item in value]
        own = self._find(str(value), id_subject(name)) if type(value) in (str, int) else None
        if own is None:
            return value
        return int(own) if isinstance(value, int) and re.fullmatch(r"[0-9]{1,30}", own) else own


def _is_small_number(text: str) -> bool:
    return text.isdigit() and len(text) < 10


def _looks_generated(text: str) -> bool:
    plain = re.fullmatch(r"[\w.:/+=-]{6,}", text, re.ASCII)
    return bool(plain and (re.search(r"\d", text) or len(text) >= 20) and not instant(text))


def _last_noun(path: str) -> str:
    words = [word for word in path.partition("?")[0].split("/") if word and not re.search(r"\d", word)]
    return noun(words[-1]) if words else ""
