"""Requests to the engine's API, which fill the backlogs."""

import asyncio
import time
from collections.abc import Iterable

import aiohttp
import jwt
import orjson

from benchmarks.receiver import SECRET
from benchmarks.rig import require
from feynman_engine.callbacks.signature import sign

Request = tuple[str, dict[str, str], bytes]

NO_RATE_LIMIT = {"FEYNMAN_RATE_LIMIT": "1000000/second", "AI_CS_WEBHOOK_RATE_LIMIT": "1000000/second"}
JSON = {"Content-Type": "application/json"}


def submission(number: int, user: str) -> Request:
    token = jwt.encode({"sub": user, "exp": int(time.time()) + 3600}, SECRET)
    body = {
        "knowledgeItemTitle": "Photosynthesis",
        "knowledgeItemContent": "Plants use light to turn carbon dioxide and water into sugar. " * 16,
        "userExplanation": f"Try {number}. " + "A leaf is a kitchen, and the sun is its stove. " * 10,
    }
    return "/api/ai-analysis/feynman", {**JSON, "Authorization": f"Bearer {token}"}, orjson.dumps(body)


def message(number: int, conversation: str) -> Request:
    fields = {"message_id": f"m{number}", "channel": "widget", "open_id": conversation, "content": "Hello"}
    body, now = orjson.dumps(fields), str(int(time.time()))
    headers = {**JSON, "X-CS-Timestamp": now, "X-CS-Signature": sign(SECRET, now, body)}
    return "/api/v1/customer-service/platforms/sub2api/webhook", headers, body


def send(url: str, requests: Iterable[Request], status: int, clients: int = 8) -> list[float]:
    """Each request's time in seconds."""
    waiting, seconds = iter(requests), []

    async def client(session: aiohttp.ClientSession) -> None:
        for path, headers, body in waiting:
            started = time.perf_counter()
            async with session.post(url + path, data=body, headers=headers) as response:
                require(f"The status of {await response.text()}", response.status, status)
            seconds.append(time.perf_counter() - started)

    async def all_clients() -> None:
        async with aiohttp.ClientSession() as session:
            await asyncio.gather(*(client(session) for _ in range(clients)))

    asyncio.run(all_clients())
    return seconds
