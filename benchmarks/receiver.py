"""The model and the callback receiver. Unlike the harness's fakes it only counts, to leave the cores free."""

import asyncio
import hmac
import sys
from collections import Counter

import orjson
import uvloop
from aiohttp import web

SECRET = "a-secret-for-the-benchmark-and-nothing-else"
EVALUATION = {
    "score": 72,
    "clarityLevel": "clear",
    "summary": "The kitchen picture carries the idea, but the explanation never says what goes in.",
    "strengths": ["A vivid analogy", "Plain words throughout"],
    "weaknesses": ["Leaves out carbon dioxide", "Leaves out water", "Does not say where the energy goes"],
    "blindSpots": ["Oxygen is a by-product"],
    "suggestions": ["Name the inputs", "Follow one atom of carbon"],
    "isBeginnerFriendly": True,
    "analogyQuality": "good",
    "jargonUsage": "none",
}
CARDS = {"cards": [{"frontText": f"What is input {n}?", "backText": "It is this one."} for n in range(3)]}


def completion(content: object) -> bytes:
    choice = {"message": {"content": orjson.dumps(content).decode()}, "finish_reason": "stop"}
    return orjson.dumps({"choices": [choice], "usage": {"prompt_tokens": 900, "completion_tokens": 200}})


REPLIES = {"evaluations": completion(EVALUATION), "cards": completion(CARDS)}


class Receiver:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.events: set[str] = set()
        self.last_sequence: dict[str, int] = {}
        self.released = asyncio.Event()

    async def handle(self, request: web.BaseRequest) -> web.Response:
        body = await request.read()
        if request.path == "/callbacks":
            return self.callback(request, body)
        if request.path == "/counts":
            reply = web.json_response(self.counts)
            if request.method == "DELETE":
                self.released.set()
                self.__init__()
            return reply
        kind = "cards" if b"frontText" in body else "evaluations"
        self.counts[kind] += 1
        if request.path.startswith("/held") and kind == "evaluations":
            await self.released.wait()
        return web.Response(body=REPLIES[kind], content_type="application/json")

    def callback(self, request: web.BaseRequest, body: bytes) -> web.Response:
        signed = request.headers["X-CS-Timestamp"].encode() + b"." + body
        if hmac.digest(SECRET.encode(), signed, "sha256").hex() != request.headers["X-CS-Signature"]:
            return web.Response(status=403)
        event = orjson.loads(body)
        self.events.add(event["event_id"])
        self.counts["events"] = len(self.events)
        self.counts["out_of_order"] += event["sequence"] != self.last_sequence.get(event["session_id"], 0) + 1
        self.last_sequence[event["session_id"]] = event["sequence"]
        return web.Response()


async def serve(port: int) -> None:
    runner = web.ServerRunner(web.Server(Receiver().handle, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port, backlog=1024).start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1])))
