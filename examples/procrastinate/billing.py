"""Takes orders over HTTP, and writes each one's invoice in a Procrastinate job."""

import asyncio
import json
import logging
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import procrastinate
import psycopg
from procrastinate.exceptions import ConnectorException

DATABASE_URL = os.environ["DATABASE_URL"]
POLL_SECONDS = float(os.environ.get("POLL_SECONDS", "5"))
STALLED_SECONDS = float(os.environ.get("STALLED_SECONDS", "30"))

app = procrastinate.App(
    connector=procrastinate.PsycopgConnector(conninfo=DATABASE_URL, min_size=1, max_size=4)
)


@app.task(name="write_invoice", retry=5)
def write_invoice(key):
    """A job may run twice, so a second run writes nothing."""
    with psycopg.connect(DATABASE_URL, autocommit=True) as db:
        db.execute(
            "insert into invoices select key, amount from orders where key = %s on conflict do nothing", [key]
        )


def place_order(key, amount):
    """The order and its job commit together."""
    with psycopg.connect(DATABASE_URL) as db:
        if not db.execute(
            "insert into orders values (%s, %s) on conflict do nothing", [key, amount]
        ).rowcount:
            return 200
        write_invoice.configure(connection=db).defer(key=key)
    return 201


class Api(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200 if self.path == "/health" else 404)

    def do_POST(self):
        if self.path != "/orders":
            return self.answer(404)
        try:
            order = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            key, amount = str(order["key"]), int(order["amount"])
        except (KeyError, TypeError, ValueError):
            return self.answer(400)
        try:
            return self.answer(place_order(key, amount))
        except (psycopg.Error, ConnectorException):
            logging.exception("The order failed")
            return self.answer(500)

    def answer(self, status):
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()


async def retry_stalled_jobs():
    """From Procrastinate's guide "Retry stalled jobs": requeue the jobs of workers that have gone silent."""
    async with app.open_async():
        while True:
            try:
                for job in await app.job_manager.get_stalled_jobs(seconds_since_heartbeat=STALLED_SECONDS):
                    await app.job_manager.retry_job(job)
            except ConnectorException:
                logging.exception("Could not retry stalled jobs")
            await asyncio.sleep(POLL_SECONDS)


match sys.argv[1:]:
    case ["migrate"]:
        with app.open():
            app.schema_manager.apply_schema()
    case ["api"]:
        ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Api).serve_forever()
    case ["worker"]:
        app.run_worker(fetch_job_polling_interval=POLL_SECONDS, update_heartbeat_interval=STALLED_SECONDS / 3)
    case ["retry-stalled"]:
        asyncio.run(retry_stalled_jobs())
    case _:
        sys.exit("Usage: billing.py migrate | api | worker | retry-stalled")
