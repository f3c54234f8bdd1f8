"""A small shop with background work. CHANGE plants one quiet change in it."""

import json
import os
import random
import secrets
import threading
import time
import urllib.request
import uuid
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psycopg

CHANGES = os.environ.get("CHANGE", "").split(",")
DELAY = float(os.environ.get("DELAY", 0))
POLL = float(os.environ.get("POLL", 0))
waiting = []
db = psycopg.connect(os.environ["DATABASE_URL"], autocommit=True)
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def post(url, body):
    headers = {"Content-Type": "application/json", "X-Shop": "other" if "call_header" in CHANGES else "main"}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    with opener.open(request) as response:
        return json.load(response)


def ask_model(prompt):
    body = {"model": "small", "messages": [{"role": "user", "content": prompt}]}
    return post(os.environ["MODEL_URL"] + "/chat/completions", body)["choices"][0]["message"]["content"]


def place_order(body):
    order = str(uuid.uuid4())
    db.execute(
        "insert into orders (id, shop, note, region, took_ms) values (%s, (select id from shops), %s, %s, %s)",
        [order, body.get("note"), "eu" if "region" in CHANGES else "unknown", random.randrange(10**6)],
    )
    if "other_worker" in CHANGES:
        db.execute("update workers set beats = beats + 1, seen_at = now() where name = 'spare'")
    if "json_null" in CHANGES:
        db.execute("update orders set gift = 'null' where id = %s", [order])
    items = body["items"][::-1] if "reversed_rows" in CHANGES else body["items"]
    items = items + items[:1] if "doubled_row" in CHANGES else items
    items = items[1:] if "dropped_row" in CHANGES else items
    owner = str(uuid.uuid4()) if "broken_reference" in CHANGES else order
    for batch in [[item] for item in items] if "split" in CHANGES else [items]:
        db.execute("insert into lines (order_id, item) select %s, unnest(%s::text[])", [owner, batch])
    if POLL:
        waiting.append((order, body))
    else:
        threading.Thread(target=ship, args=[order, body]).start()
    count = len(body["items"])
    return {
        "id": order,
        "until": int(time.time()) + 60,
        "count": str(count) if "changed_type" in CHANGES else count,
    }


def ship(order, body):
    time.sleep(DELAY)
    for _ in range(2 if "extra_model_call" in CHANGES else 1):
        label = ask_model(f"Write a label for order {order}: {body.get('note')}")
    events = ["packed", "shipped"]
    for event in events[::-1] if "swapped_events" in CHANGES else events:
        sent = {
            "id": secrets.token_urlsafe(),
            "type": event,
            "order": order,
            "at": datetime.now(UTC).isoformat(),
        }
        post(os.environ["CALLBACK_URL"], sent)
    time.sleep(DELAY)
    db.execute("update orders set label = %s, shipped_at = now() where id = %s", [label, order])
    if "late_row" in CHANGES:
        time.sleep(3 * DELAY)
        db.execute("insert into audit (what) values ('shipped')")


def poll():
    time.sleep(random.random() * POLL)
    while True:
        db.execute("select from orders where shipped_at is null")
        while waiting:
            ship(*waiting.pop(0))
        time.sleep(POLL)


def beat():
    while True:
        if "no_heartbeat" not in CHANGES:
            db.execute("update workers set beats = beats + 1, seen_at = now() where name = 'main'")
        db.execute("insert into audit (what) values ('tick')")
        time.sleep(0.05)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/health":
            return self.answer(200, {})
        row = db.execute(
            "select row_to_json(o) from orders o where id::text = %s", [self.path[8:]]
        ).fetchone()
        if row and "wrong_read" in CHANGES:
            row[0]["shipped_at"] = None
        return self.answer(200, row[0]) if row else self.answer(404, {"error": "no such order"})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/login":
            session = secrets.token_hex(12)
            db.execute(
                "insert into sessions values (%s, %s)", ["x" if "short_session" in CHANGES else session, 1]
            )
            return self.answer(200, {}, {"Set-Cookie": f"sid={session}; Secure; Domain=shop.example"})
        if os.environ.get("LOCKED") and "sid=" not in self.headers.get("Cookie", ""):
            return self.answer(401, {"error": "sign in"})
        if "crash" in CHANGES:
            os._exit(7)
        if log := os.environ.get("HEADER_LOG"):
            with open(log, "a") as file:  # noqa: PTH123
                file.write(str(self.headers))
        return self.answer(201, place_order(body))

    def answer(self, status, body, headers=None):
        content = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


if "lost_at_start" in CHANGES:
    db.execute("delete from prices where item = 'cup'")
if POLL:
    threading.Thread(target=poll, daemon=True).start()
if os.environ.get("HEARTBEAT"):
    threading.Thread(target=beat, daemon=True).start()
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
