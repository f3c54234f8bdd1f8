"""An upstream that the target file scripts: a payment provider, a mail service, another team's API."""

import re
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from random import Random

from aiohttp import web

from feynman_harness.channels.http.calls import IDEMPOTENT_METHODS, OutboundCall
from feynman_harness.channels.http.server import FakeServer
from feynman_harness.channels.names import without_values

ID = "{id}"


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    """`*` stands for any text within one segment."""
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    body: str = ""

    def matches(self, request: web.BaseRequest) -> bool:
        pattern = "[^/]*".join(map(re.escape, self.path.split("*")))
        return request.method == self.method and re.fullmatch(pattern, request.path) is not None

    def answer(self, call: OutboundCall, chance: Random) -> web.Response:
        new_id = _id_for(call, chance)
        headers = {name: value.replace(ID, new_id) for name, value in self.headers.items()}
        return web.Response(status=self.status, headers=headers, body=self.body.replace(ID, new_id).encode())


class ScriptedUpstream(FakeServer):
    """The first route that matches a call answers it."""

    def __init__(
        self,
        name: str,
        outbound: list[OutboundCall] | None = None,
        routes: Sequence[Route] = (),
        chance: Random | None = None,
    ) -> None:
        super().__init__(name, outbound)
        self._routes = routes
        self._chance = chance or Random()

    async def handle(self, request: web.BaseRequest, call: OutboundCall) -> web.StreamResponse:
        if route := self._route(request):
            return route.answer(call, self._chance)
        where = f"{request.method} {without_values(request.path, '/')}"
        cure = f"Add a reply under [[upstreams.{self.name}.replies]]."
        return self.unscripted(404, f"The upstream '{self.name}' has no reply for {where}. {cure}")

    def step_path(self, request: web.BaseRequest) -> str:
        route = self._route(request)
        return route.path.replace("*", "?") if route else super().step_path(request)

    def _route(self, request: web.BaseRequest) -> Route | None:
        return next((route for route in self._routes if route.matches(request)), None)


def _id_for(call: OutboundCall, chance: Random) -> str:
    """New for each call, and the same for a repeat. It is derived, so that there is no state to put back."""
    key = call.idempotency_key
    if key is None and call.method not in IDEMPOTENT_METHODS:
        return str(uuid.UUID(int=chance.getrandbits(128), version=4))
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"{call.upstream} {call.method} {call.path} {key}"))
