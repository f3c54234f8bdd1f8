"""The gateway on its real transport, against a server on the loopback interface."""

import asyncio
import functools
import json
from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from feynman_engine.llm.errors import ModelError
from feynman_engine.llm.gateway import PROBE, Gateway
from tests.engine.llm_support import ask, completion, llm_settings

ANSWER = json.dumps(completion("answer")).encode()


def in_a_loop(test):
    @functools.wraps(test)
    def run(**arguments):
        asyncio.run(asyncio.wait_for(test(**arguments), 120))

    return run


@asynccontextmanager
async def gateway_to(handler, **settings):
    outcomes = []

    async def record(usage):
        await asyncio.sleep(0)
        outcomes.append(usage.outcome)

    async with RawTestServer(handler) as server:
        settings = llm_settings(deepseek_base_url=str(server.make_url("/")), **settings)
        async with Gateway(settings, record) as gateway:
            yield gateway, outcomes


async def begin(request, first=b"\n\n\n"):
    response = web.StreamResponse()
    await response.prepare(request)
    await response.write(first)
    return response


@pytest.mark.parametrize("ending", ["closes", "is cut", "is not HTTP"])
@in_a_loop
async def test_a_reply_that_ends_without_json_is_retried_and_blank_lines_are_skipped(ending):
    async def handler(request):
        if outcomes:
            return await begin(request, b"\n\r\n\n" + ANSWER)
        if ending == "is not HTTP":
            request.transport.write(b"nonsense\r\n\r\n")
        response = await begin(request)
        if ending != "closes":
            request.transport.close()
        return response

    async with gateway_to(handler) as (gateway, outcomes):
        assert await ask(gateway) == "answer"
    assert outcomes == ["model_no_answer" if ending == "closes" else "model_unreachable", "ok"]


@pytest.mark.parametrize("keep_alive", [True, False])
@in_a_loop
async def test_the_deadline_ends_a_stall(keep_alive):
    async def handler(request):
        if PROBE.user in await request.text():
            return web.Response(body=ANSWER)
        if not keep_alive:
            await asyncio.Event().wait()
        response = await begin(request)
        while True:
            await response.write(b"\n")
            await asyncio.sleep(0.01)

    async with gateway_to(handler, llm_deadline_seconds=0.3) as (gateway, outcomes):
        with pytest.raises(ModelError, match=r"within 0\.3 s") as raised:
            await ask(gateway)
    assert raised.value.retryable
    assert outcomes == ["model_timeout", "ok"]


@in_a_loop
async def test_an_endless_reply_is_not_read_to_its_end():
    async def handler(request):
        response = await begin(request)
        for _ in range(10_000):
            await response.write(b" " * 65536)
        return response

    async with gateway_to(handler, llm_max_retries=0) as (gateway, outcomes):
        with pytest.raises(ModelError, match="over 2097152 bytes"):
            await ask(gateway)
    assert outcomes == ["model_reply_too_large"]


@pytest.mark.parametrize("headers_sent", [True, False])
@in_a_loop
async def test_cancelling_closes_the_connection_and_still_records_the_call(headers_sent):
    arrived, hung_up = asyncio.Event(), asyncio.Event()

    async def handler(request):
        if headers_sent:
            await begin(request)
        arrived.set()
        try:
            await asyncio.Event().wait()
        finally:
            hung_up.set()

    async with gateway_to(handler) as (gateway, outcomes):
        call = asyncio.create_task(ask(gateway))
        await arrived.wait()
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call
        await hung_up.wait()
    assert outcomes == ["cancelled"]


@pytest.mark.parametrize(("calls", "settings", "at_once"), [(500, {}, 500), (6, {"llm_concurrency": 2}, 2)])
@in_a_loop
async def test_slow_calls_are_held_at_once_up_to_the_limit(calls, settings, at_once):
    everyone, connections = asyncio.Barrier(at_once), set()

    async def handler(request):
        connections.add(request.transport)
        await everyone.wait()
        return web.Response(body=ANSWER)

    async with gateway_to(handler, **settings) as (gateway, outcomes):
        assert await asyncio.gather(*(ask(gateway) for _ in range(calls))) == ["answer"] * calls
    assert outcomes == ["ok"] * calls
    assert len(connections) == at_once
