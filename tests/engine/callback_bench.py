"""The callback feature in this process, on a real database and a real socket."""

import json
from contextlib import AsyncExitStack, contextmanager

from sqlalchemy import create_engine

from feynman_engine.callbacks import dialog
from feynman_engine.callbacks.delivery import callback_relays
from feynman_engine.callbacks.message import parse_message
from feynman_engine.callbacks.settings import CallbackSettings, PlatformSettings, WebhookSettings
from feynman_engine.db.callback_tables import metadata
from feynman_engine.db.connection import Database
from feynman_engine.outbox.relay import running
from feynman_harness.channels.http.sink import CallbackSink
from feynman_harness.loop import run
from feynman_harness.waiting import wait_for

SECRET = "callback-secret"


class CallbackBench:
    def __init__(self, db, sink):
        self.db = db
        self.sink = sink
        self.database = Database(db.url)
        self.workers = AsyncExitStack()

    async def receive(self, open_id="u-1", content="hello", platform="sub2api", **members):
        body = {"channel": "widget", "open_id": open_id, "content": content} | members
        return await dialog.receive(self.database, platform, parse_message(json.dumps(body).encode()))

    def send(self, *args, **kwargs):
        return run(self.receive(*args, **kwargs))

    def start_worker(self, **overrides):
        values = {
            "ingress_secret": "unused",
            "callback_base_url": self.sink.url,
            "callback_secret": SECRET,
            "callback_timeout_ms": 60_000,
            "callback_retry_schedule_sec": "0.01",
        }
        settings = CallbackSettings(WebhookSettings(), {"sub2api": PlatformSettings(**values | overrides)})
        database = Database(self.db.url)
        self.workers.push_async_callback(database.close)
        relays = run(self.workers.enter_async_context(callback_relays(database, settings)))
        run(self.workers.enter_async_context(running(relays, grace_seconds=0)))

    def stop_workers(self):
        run(self.workers.aclose())

    def drain(self, seconds=60):
        unfinished = "select from cs_platform_event_outbox where status not in ('delivered', 'dead_letter')"
        wait_for(lambda: not self.db.exists(f"{unfinished} limit 1"), "an empty outbox", seconds)

    def arrivals(self, member):
        return [delivery.json[member] for delivery in self.sink.deliveries()]


@contextmanager
def callback_bench(db):
    setup = create_engine(db.url.replace("postgresql:", "postgresql+psycopg:"))
    metadata.create_all(setup, [table for table in metadata.sorted_tables if table.name.startswith("cs_")])
    setup.dispose()
    with CallbackSink() as sink:
        bench = CallbackBench(db, sink)
        try:
            yield bench
        finally:
            bench.stop_workers()
            run(bench.database.close())
