"""A loopback proxy that passes every request to the launched service, and keeps a copy of the exchange."""

import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import aiohttp
from aiohttp import web
from yarl import URL

from feynman_harness import loop
from feynman_harness.errors import UsageError
from feynman_harness.ports import LOOPBACK
from feynman_harness.scenario.case import MAX_RECORD_BYTES
from feynman_harness.scenario.sources.har import ASSETS
from feynman_harness.store import Spool

LARGEST_REQUEST = MAX_RECORD_BYTES // 2
LARGEST_ANSWER = 2**20
# aiohttp frames each body anew and undoes its compression, so the headers that describe those stay behind.
PER_CONNECTION = {
    *("connection", "keep-alive", "transfer-encoding", "expect", "upgrade", "te"),
    *("content-length", "content-encoding", "accept-encoding"),
}

Headers = list[tuple[str, str]]


@dataclass
class Exchange:
    method: str
    path: str
    headers: Headers
    body: bytes
    status: int | None = None
    answer_headers: Headers = field(default_factory=list)
    answer: bytearray = field(default_factory=bytearray)
    """It stops growing once it is past LARGEST_ANSWER."""


class RecordingProxy:
    url: str

    def __init__(self, service_url: str, port: int = 0) -> None:
        self.exchanges: Spool[Exchange] = Spool()
        """In the order in which the requests arrived. Complete once the proxy has stopped."""
        self.skipped: Counter[str] = Counter()
        self._service_url = service_url
        self._port = port
        self._arrivals = itertools.count()

    def __enter__(self) -> Self:
        loop.run(self._start())
        return self

    def __exit__(self, *_: object) -> None:
        loop.run(self._stop())

    async def _start(self) -> None:
        server = web.Server(self._receive, handler_cancellation=True, access_log=None, max_field_size=2**16)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.5)
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, LOOPBACK, self._port).start()
        except OSError as error:
            raise UsageError(f"Cannot listen on port {self._port}: {error.strerror}") from None
        self.url = f"http://{LOOPBACK}:{self._runner.addresses[0][1]}"
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, force_close=True),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            skip_auto_headers=("accept", "accept-encoding", "content-type", "user-agent"),
            max_field_size=2**16,
        )

    async def _stop(self) -> None:
        await self._runner.cleanup()
        await self._session.close()

    async def _receive(self, request: web.BaseRequest) -> web.StreamResponse:
        rank = next(self._arrivals)
        if request.method == "CONNECT" or request.headers.get("upgrade", "").lower() == "websocket":
            self.skipped["WebSockets and tunnels, which were refused"] += 1
            return web.Response(status=501, text="feynman record passes on plain HTTP requests only.\n")
        if request.headers.get("expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        try:
            body = await request.clone(client_max_size=LARGEST_REQUEST).read()
        except web.HTTPRequestEntityTooLarge:
            self.skipped[f"requests over {LARGEST_REQUEST // 2**20} MiB, which were refused"] += 1
            raise
        # Only the path counts: whatever host a request names, it goes to the launched service.
        path = "/" + request.rel_url.raw_path_qs.removeprefix("/")
        exchange = Exchange(request.method, path, _passed_on(request.headers.items()), body)
        try:
            return await self._forward(request, exchange)
        finally:
            if request.method == "GET" and request.headers.get("sec-fetch-dest") in ASSETS:
                self.skipped["images, fonts, styles and scripts"] += 1
            else:
                self.exchanges.append(exchange, rank)

    async def _forward(self, request: web.BaseRequest, exchange: Exchange) -> web.StreamResponse:
        response = web.StreamResponse()
        try:
            # The Host header stays the proxy's, so that the links which the service builds lead back here.
            async with self._session.request(
                exchange.method,
                URL(self._service_url + exchange.path, encoded=True),
                headers=exchange.headers,
                data=exchange.body or None,
                allow_redirects=False,
            ) as answer:
                exchange.status = answer.status
                exchange.answer_headers = [
                    (name, value.replace(self._service_url, self.url))
                    for name, value in _passed_on(answer.headers.items())
                ]
                response.set_status(answer.status)
                response.headers.extend(exchange.answer_headers)
                if "content-encoding" not in answer.headers:
                    response.content_length = answer.content_length
                await response.prepare(request)
                async for chunk in answer.content.iter_any():
                    if len(exchange.answer) <= LARGEST_ANSWER:
                        exchange.answer += chunk
                    await response.write(chunk)
        except (aiohttp.ClientError, ConnectionError) as error:
            if not response.prepared:
                return web.Response(status=502, text=f"The service gave no answer: {error}\n")
            if request.transport:
                request.transport.abort()
        return response


def _passed_on(headers: Iterable[tuple[str, str]]) -> Headers:
    return [(name.lower(), value) for name, value in headers if name.lower() not in PER_CONNECTION]
