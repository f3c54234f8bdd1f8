"""The one client that sends requests, whether they were declared or recorded."""

import copy
import json
import re
import time
from typing import Any
from urllib.parse import unquote

import httpx

from feynman_harness.scenario.capture import captured, filled
from feynman_harness.scenario.carry import Carrier
from feynman_harness.scenario.case import MAX_RECORD_BYTES, STILL_OPEN, Case, Response
from feynman_harness.scenario.fields import Field, fields_of, rewrite
from feynman_harness.scenario.stand_ins import Originals
from feynman_harness.store import Table
from feynman_harness.target.stack import Stack
from feynman_harness.values import EVENT_STREAM, parse_json, to_json

MAX_ANSWER_BYTES = 8 * MAX_RECORD_BYTES
SUBSCRIPTION_SECONDS = 5.0
"""A stream that a GET opened may never end. The client hangs up after this long with no event."""
HUNG_UP = f"\n\nevent: {STILL_OPEN}\ndata:\n\n".encode()
EVENT_LINE = re.compile(rb"^[^:\r\n]", re.MULTILINE)
CSRF = re.compile(r"csrf|xsrf", re.IGNORECASE)


class Client:
    """Sends each case as its user, with that user's cookies and with the ids that this run generated."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._carrier = Carrier()
        self._originals = Originals(stack.target, stack.secrets)
        self._kept = Table()
        """Each user's cookies, and each captured value."""

    def fork(self) -> "Client":
        """A client that knows what this one knows, and keeps to itself what it learns from now on."""
        fork = copy.copy(self)
        fork._carrier, fork._kept = Carrier(self._carrier), Table(self._kept)
        return fork

    def send(self, case: Case) -> httpx.Response:
        """The answer, read whole. Raises httpx.TransportError if there is none."""
        try:
            response = self._exchange(self._request(case))
        except (httpx.InvalidURL, httpx.DecodingError) as error:
            raise httpx.ProtocolError(str(error)) from error
        self._keep_cookies(case, response)
        if case.capture and not response.is_error:
            answer = Response.of(response)
            for slot, expression in case.capture.items():
                self._kept.put(f"captured {slot}", to_json(captured(expression, answer)))
        self.learn(case, case.recorded, response)
        self._kept.keep()
        return response

    def learn(self, case: Case, recorded: Response, response: httpx.Response) -> None:
        """Pair the values in `recorded` with those in `response`. `send` does so for the case's own recording."""
        # An error gives nothing that stands for what a success gave.
        if (recorded.body or recorded.headers) and (not response.is_error or (recorded.status or 0) >= 400):
            self._carrier.learn(case, recorded, Response.of(response))

    def _request(self, case: Case) -> httpx.Request:
        stack, cookies = self._stack, self._cookies(case)
        sent = filled(case, self._captured(case)) if case.is_declared else self._carried(case, cookies)
        headers = {"cookie": "; ".join(map("=".join, cookies.items()))} if cookies else {}
        headers |= sent.headers
        if sent.user is not None and stack.can_sign_in:
            headers |= {name.lower(): value for name, value in stack.credentials(sent.user).items()}
        headers |= sent.credentials
        return stack.http.build_request(
            case.method,
            stack.url + sent.path,
            headers={name.encode(): value.encode(errors="replace") for name, value in headers.items()},
            content=sent.body,
        )

    def _captured(self, case: Case) -> dict[str, Any]:
        kept = {name: self._kept.get(f"captured {slot}") for name, slot in case.placeholders.items()}
        return {name: parse_json(text or "null") for name, text in kept.items()}

    def _carried(self, case: Case, cookies: dict[str, str]) -> Case:
        sent = self._originals.restore(case, self._carrier.carry(case))
        for name in {"origin", "referer"} & case.headers.keys():
            # Frameworks refuse a form that comes from another origin than their own.
            if re.match(rf"{re.escape(case.origin)}(/|$)", case.headers[name]):
                sent.headers[name] = re.sub(r"^\w+://[^/]*", self._stack.url, sent.headers[name])
        # Chrome leaves cookies out of its export, so nothing shows that a token is the echo of one.
        token = next((unquote(value) for name, value in cookies.items() if CSRF.search(name)), None)
        if token is None or (case.recorded.status or 0) >= 400:  # a wrong token may be the point
            return sent
        for name in filter(CSRF.search, case.credentials):
            sent.credentials.setdefault(name, token)

        recorded = {field.value for field in fields_of(case) if CSRF.search(field.name)}

        def echo(field: Field) -> str | int:
            is_stale = (
                CSRF.search(field.name) and field.place not in ("path", "key") and field.value in recorded
            )
            return token if is_stale and self._carrier.own(str(field.value)) is None else field.value

        return rewrite(sent, echo)

    def _exchange(self, request: httpx.Request) -> httpx.Response:
        response = self._stack.http.send(request, stream=True)
        try:
            content = self._read(response)
        finally:
            response.close()
        # Made with no headers at first, since it would undo a Content-Encoding a second time.
        whole = httpx.Response(response.status_code, content=content, request=request)
        whole.headers = response.headers
        return whole

    def _read(self, response: httpx.Response) -> bytes:
        request, patience = response.request, self._stack.target.patience_seconds
        is_subscription = request.method == "GET" and EVENT_STREAM in response.headers.get("content-type", "")
        silence = min(SUBSCRIPTION_SECONDS, patience) if is_subscription else patience
        request.extensions["timeout"]["read"] = silence
        content = bytearray()
        started = last_event = time.monotonic()
        try:
            for chunk in response.iter_bytes():
                content += chunk
                now = time.monotonic()
                if is_subscription and not EVENT_LINE.search(chunk):  # a comment, to keep it open
                    if now - last_event > silence:
                        return bytes(content + HUNG_UP)
                    continue
                last_event = now
                if len(content) > MAX_ANSWER_BYTES or now - started > patience:
                    raise httpx.TimeoutException("The answer does not end")
        except httpx.ReadTimeout:
            if not is_subscription:
                raise
            content += HUNG_UP
        return bytes(content)

    def _cookies(self, case: Case) -> dict[str, str]:
        cookies: dict[str, str] = {}
        for jar in reversed(case.jars):
            cookies |= json.loads(self._kept.get(f"jar {jar}") or "{}")
        return {name: value for name, value in cookies.items() if value}

    def _keep_cookies(self, case: Case, response: httpx.Response) -> None:
        # By hand: a real jar would hold back `Secure` cookies, and those for the production domain.
        if cookies := cookies_set_by(response):
            self._kept.put(f"jar {case.jars[0]}", json.dumps(self._cookies(case) | cookies))


def cookies_set_by(response: httpx.Response) -> dict[str, str]:
    return Response(headers={"set-cookie": "\n".join(response.headers.get_list("set-cookie"))}).cookies
