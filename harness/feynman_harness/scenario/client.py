"""The one client that sends requests, whether they were declared or recorded."""

import copy
import json
import time

import httpx

from feynman_harness.scenario.carry import Carrier
from feynman_harness.scenario.case import DEFAULT_USER, MAX_RECORD_BYTES, Case, Response
from feynman_harness.store import Table
from feynman_harness.target.stack import Stack

MAX_ANSWER_BYTES = 8 * MAX_RECORD_BYTES


class Client:
    """Sends each case as its user, with that user's cookies and with the ids that this run generated."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._carrier = Carrier()
        self._cookies = Table()

    def fork(self) -> "Client":
        """A client that knows what this one knows, and keeps to itself what it learns from now on."""
        fork = copy.copy(self)
        fork._carrier, fork._cookies = self._carrier.fork(), Table(self._cookies)
        return fork

    def send(self, case: Case) -> httpx.Response:
        """The answer, read whole. Raises httpx.TransportError if there is none."""
        try:
            response = self._exchange(self.request_for(case))
        except (httpx.InvalidURL, httpx.DecodingError) as error:
            raise httpx.ProtocolError(str(error)) from error
        self._keep_cookies(case, response)
        self.learn(case, case.recorded, response)
        return response

    def learn(self, case: Case, recorded: Response, response: httpx.Response) -> None:
        """Pair the values in `recorded` with those in `response`. `send` does so for the case's own recording."""
        if recorded.body or recorded.location:
            self._carrier.learn(case, recorded, Response.of(response))

    def request_for(self, case: Case) -> httpx.Request:
        stack = self._stack
        carried = case if case.is_declared else self._carrier.carry(case)
        headers = carried.headers
        if case.user is not None and stack.can_sign_in:
            headers = headers | {name.lower(): value for name, value in stack.credentials(case.user).items()}
        headers = headers | carried.credentials
        if jar := self._jar(case):
            headers = {"cookie": "; ".join(f"{name}={value}" for name, value in jar.items())} | headers
        return stack.http.build_request(
            case.method,
            stack.url + carried.path,
            headers={name.encode(): value.encode(errors="replace") for name, value in headers.items()},
            content=carried.body,
        )

    def _exchange(self, request: httpx.Request) -> httpx.Response:
        deadline = time.monotonic() + self._stack.target.patience_seconds
        response = self._stack.http.send(request, stream=True)
        content = bytearray()
        try:
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_ANSWER_BYTES or time.monotonic() > deadline:
                    raise httpx.ReadTimeout("The answer does not end")
        finally:
            response.close()
        # Made with no headers at first, since it would undo a Content-Encoding a second time.
        whole = httpx.Response(response.status_code, content=bytes(content), request=request)
        whole.headers = response.headers
        return whole

    def _jar(self, case: Case) -> dict[str, str]:
        # One who is known by a recorded credential signed in before having it, as the default user.
        inherited = self._cookies.get(repr(DEFAULT_USER)) if case.credentials and case.user else None
        return dict(json.loads(self._cookies.get(repr(case.user)) or inherited or "{}"))

    def _keep_cookies(self, case: Case, response: httpx.Response) -> None:
        # By hand: a real jar would hold back `Secure` cookies, and those for the production domain.
        if cookies := cookies_set_by(response):
            jar = self._jar(case) | cookies
            self._cookies.put(repr(case.user), json.dumps({k: v for k, v in jar.items() if v}))
            self._cookies.keep()


def cookies_set_by(response: httpx.Response) -> dict[str, str]:
    pairs = (
        line.partition(";")[0].strip().partition("=") for line in response.headers.get_list("set-cookie")
    )
    return {name: value for name, _, value in pairs}
