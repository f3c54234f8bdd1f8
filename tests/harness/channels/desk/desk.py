"""A help desk with a cache, sessions, a queue and a streaming model. FLAW plants a fault in each."""

import json
import os
import threading
import time
from contextlib import suppress
from http.client import IncompleteRead
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import ProxyHandler, build_opener

import psycopg
import redis

FLAW = os.environ.get("FLAW")
keys = redis.Redis.from_url(os.environ["REDIS_URL"])


def sql(query, *values):
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as db:
        db.execute(query, values)


def show():
    keys.set("ticket:1", "Printer", ex=3600)


def rename():
    sql("update tickets set title = 'Scanner'")
    with suppress(*[redis.RedisError] if FLAW else []):
        keys.delete("ticket:1")


def sign_in():
    if not FLAW:
        keys.set("session:1", "open", nx=True, ex=3600)
    elif keys.setnx("session:1", "open"):
        keys.expire("session:1", 3600)


def summarise():
    question = json.dumps({"stream": True, "messages": [{"role": "user", "content": "Summarise"}]}).encode()
    with build_opener(ProxyHandler({})).open(
        os.environ["MODEL_URL"] + "/chat/completions", question
    ) as reply:
        try:
            stream = reply.read()
        except IncompleteRead as cut:
            if not FLAW:
                raise
            stream = cut.partial
    chunks = [json.loads(line[6:]) for line in stream.splitlines() if line.startswith(b"data: {")]
    sql(
        "update tickets set summary = %s",
        "".join(c["choices"][0]["delta"].get("content", "") for c in chunks),
    )


def remind():
    keys.sadd("reminders", keys.incr("reminder-ids"))


def send_reminders():
    while True:
        with suppress(redis.RedisError, psycopg.Error):
            for reminder in keys.smembers("reminders"):
                if keys.srem("reminders", reminder) or FLAW:
                    sql("update tickets set title = title || '!'")
        time.sleep(0.05)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def do_POST(self):
        try:
            {f"/{route.__name__}": route for route in (show, rename, sign_in, summarise, remind)}[self.path]()
        except Exception as error:
            self.send_error(500, type(error).__name__)
        else:
            self.do_GET()


if os.environ.get("WORKER"):
    threading.Thread(target=send_reminders, daemon=True).start()
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
