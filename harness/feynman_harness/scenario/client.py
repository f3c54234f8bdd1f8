"""Sending a case to one side, as this run's user and with this run's ids."""

import json
import re
import time

import httpx

from feynman_harness.compare.observation import Observation
from feynman_harness.masking import SECRET_NAME
from feynman_harness.redaction import Redactor
from feynman_harness.scenario.carry import Carrier
from feynman_harness.scenario.case import DEFAULT_USER, MAX_RECORD_BYTES, Case, Response
from feynman_harness.store import Table
from feynman_harness.target.stack import Stack
from feynman_harness.values import parse_body

SECRET_IN_JSON = re.compile(rf'{SECRET_NAME}"\s*:\s*"([^"]{{8,4096}})"', re.IGNORECASE)


class Client:
    def __init__(self, stack: Stack, redactor: Redactor) -> None:
        self._stack = stack
        self._redactor = redactor
        self._carrier = Carrier()
        self._cookies = Table()
        auth = stack.target.auth
        self.can_sign_in = bool(auth.jwt_secret or auth.command or stack.token_source)

    def send(self, case: Case) -> Observation:
        carried = self._carrier.carry(case)
        headers = carried.headers | carried.credentials
        if self.can_sign_in and case.user is not None:
            own = self._stack.credentials(case.user)
            headers = {name.lower(): value for name, value in own.items()} | headers
        # One who is known by a recorded credential signed in before having it, as the default user.
        inherited = self._cookies.get(repr(DEFAULT_USER)) if case.credentials and case.user else None
        jar = json.loads(self._cookies.get(repr(case.user)) or inherited or "{}")
        if jar:
            headers["cookie"] = "; ".join(f"{name}={value}" for name, value in jar.items())
        try:
            # Built here, and not by the client, whose one jar would mix the users' cookies.
            request = httpx.Request(
                case.method,
                self._stack.url + carried.path,
                headers={name.encode(): value.encode(errors="replace") for name, value in headers.items()},
                content=carried.body,
                extensions={"timeout": self._stack.http.timeout.as_dict()},
            )
            response, content = self._exchange(request)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            is_late = isinstance(error, httpx.TimeoutException)
            return Observation("no answer in time" if is_late else "no answer")
        self._keep_cookies(case, jar, response)
        return Observation(response.status_code, parse_body(content), self._headers(response))

    def learn(self, case: Case, recorded: Response, seen: Observation) -> None:
        self._carrier.learn(case, recorded, as_response(seen))

    def _exchange(self, request: httpx.Request) -> tuple[httpx.Response, bytes]:
        deadline = time.monotonic() + self._stack.target.patience_seconds
        response = self._stack.http.send(request, stream=True)
        content = bytearray()
        try:
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > 8 * MAX_RECORD_BYTES or time.monotonic() > deadline:
                    raise httpx.ReadTimeout("The answer does not end")
        finally:
            response.close()
        self._redactor.add(*SECRET_IN_JSON.findall(content.decode(errors="replace")))
        return response, bytes(content)

    def _keep_cookies(self, case: Case, jar: dict[str, str], response: httpx.Response) -> None:
        # By hand: a real jar would hold back `Secure` cookies, and those for the production domain.
        for line in response.headers.get_list("set-cookie"):
            name, _, value = line.partition(";")[0].strip().partition("=")
            jar[name] = value
            self._redactor.add(value)
            self._cookies.put(repr(case.user), json.dumps({k: v for k, v in jar.items() if v}))
            self._cookies.keep()
            self._stack.http.cookies.clear()

    def _headers(self, response: httpx.Response) -> dict[str, str]:
        """The two that carry meaning. The others tell frameworks apart, and a migration may change those."""
        headers = {
            "content-type": response.headers.get("content-type", "").partition(";")[0].lower(),
            "location": response.headers.get("location", "").removeprefix(self._stack.url),
        }
        return {name: value for name, value in headers.items() if value}


def as_response(seen: Observation) -> Response:
    return Response(body=seen.body, location=seen.headers.get("location"))
