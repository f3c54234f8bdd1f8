"""Runs the generated service that `blueprint.json` describes: `python -m tests.generated.service ROLE`."""

import json
import os
import sys
import threading
import time
import uuid
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psycopg

from tests.generated.database import Database, connection_options
from tests.generated.design import Refusal, UpstreamError
from tests.generated.designs import DESIGNS
from tests.generated.style import Style

ACTIVITY = "create table @activity ($id, action text, request_id text, $times);"

blueprint = json.loads(Path("blueprint.json").read_text())
style = Style(**blueprint["style"])
design = DESIGNS[blueprint["design"]](style, blueprint["fault"])
url, options = os.environ["DATABASE_URL"], connection_options(style)


def connect():
    return psycopg.connect(url, **options)


def open_pool():
    if design.connection:
        return lambda: design.connection(connect)
    if style.pool == "none":
        return lambda: closing(connect())
    from psycopg_pool import ConnectionPool

    check = ConnectionPool.check_connection if style.pool == "checked" else None
    pool = ConnectionPool(url, kwargs=options, min_size=4, num_workers=1, check=check, open=True)
    pool.wait()
    return pool.connection


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, {})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if key := self.headers["Idempotency-Key"] or body.pop("request_id", None):
            body["key"] = key
        activity = {"plain": {}, "with request ids": {"request_id": str(uuid.uuid4())}}.get(style.activity)
        try:
            with borrow() as connection:
                db = Database(
                    connection, style, None if activity is None else {"action": self.path, **activity}
                )
                answer = getattr(design, self.path[1:])(db, **body)
        except Refusal as refusal:
            answer = refusal.status, {"error": str(refusal)}
        except Exception as error:
            is_cut_off = isinstance(error, psycopg.OperationalError) and not error.sqlstate
            is_outage = is_cut_off or isinstance(error, UpstreamError | OSError)
            answer = style.outage_status if is_outage else 500, {"error": repr(error)}
        self.answer(*answer)

    def answer(self, status, body):
        content = json.dumps(body, default=str).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)


def work():
    while True:
        try:
            with borrow() as connection:
                is_busy = design.work(Database(connection, style))
        except design.survives as error:
            print(repr(error), file=sys.stderr)
            is_busy = False
        if not is_busy:
            time.sleep(style.poll_seconds)


def set_up():
    with psycopg.connect(url, autocommit=style.autocommit) as connection:
        db = Database(connection, style)
        db.execute(f"create schema app; {ACTIVITY} {design.schema}")
        design.seed(db)


if sys.argv[1] == "setup":
    set_up()
else:
    borrow = open_pool()
    if sys.argv[1] == "worker":
        work()
    if design.work and style.worker_in == "thread":
        threading.Thread(target=work, daemon=True).start()
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever(poll_interval=None)
