"""A small depot whose target file has no rule. FLAW holds the words for how it is built, sound or not."""

import hashlib
import json
import os
import threading
import time
import urllib.request
from contextlib import nullcontext, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psycopg

FLAWS = os.environ.get("FLAW", "").split()
slots = threading.Semaphore(10)


def connect(**options):
    return psycopg.connect(os.environ["DATABASE_URL"], autocommit=True, **options)


def place(db, key, quantity):
    if "in-progress" in FLAWS and not take_key(db, key):
        return 409
    if "around" in FLAWS:
        with connect(port=db.execute("show port").fetchone()[0]) as direct:
            direct.execute("insert into keys values (%s) on conflict do nothing", [key])
    if "reships" in FLAWS:  # the row is the job, so a request that finds it waiting adds nothing
        db.execute(
            "insert into orders (key) values (%s) on conflict (key) do update set state = 'new'", [key]
        )
        return 200
    with db.transaction():
        if not db.execute("insert into orders (key) values (%s) on conflict do nothing", [key]).rowcount:
            return 200
        lock = "" if "lost-update" in FLAWS else "for update"
        (left,) = db.execute(f"select left_over from stock {lock}").fetchone()
        db.execute("update stock set left_over = %s", [left - quantity])
    if "calls" in FLAWS:
        urllib.request.urlopen(os.environ["CALLBACK_URL"], json.dumps({"order": key}).encode()).close()
    if "timer" in FLAWS:
        threading.Timer(2.5, ship).start()
    if "computes" in FLAWS:
        threading.Thread(target=lambda: (hashlib.pbkdf2_hmac("sha256", b"a", b"b", 200_000), ship())).start()
    return 201


def take_key(db, key):
    take = """insert into keys values (%s, now() + interval '0.4 s') on conflict (key)
              do update set locked_until = excluded.locked_until where keys.locked_until < now()"""
    return db.execute("select from orders where key = %s", [key]).rowcount or db.execute(take, [key]).rowcount


def edit(db, **changed):
    """Saves every column, as an ORM does."""
    with db.transaction():
        row = dict(
            zip(("state", "note"), db.execute("select state, note from orders").fetchone(), strict=True)
        )
        db.execute("update orders set state = %(state)s, note = %(note)s", row | changed)
    return 200


def ship():
    with suppress(psycopg.Error), connect() as db, nullcontext() if "split" in FLAWS else db.transaction():
        if "no-lock" in FLAWS:
            orders = db.execute("select id from orders where state = 'new'").fetchall()
            db.execute("update orders set state = 'shipped' where id = any(%s)", [[id for (id,) in orders]])
        else:
            orders = db.execute(
                "update orders set state = 'shipped' where state = 'new' returning id"
            ).fetchall()
        for order in orders:
            db.execute("insert into shipments values (%s)", order)


def poll(seconds):
    while True:
        time.sleep(seconds)
        ship()


class Api(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not slots.acquire(blocking=False):
            return self.answer(503)
        try:
            with connect() as db:
                status = (place if self.path == "/orders" else edit)(db, **body)
        except psycopg.Error:
            status = 500
        if status != 500 or "leaks" not in FLAWS:
            slots.release()
        return self.answer(status)

    def answer(self, status):
        self.send_response(status)
        if status == 409:
            self.send_header("Retry-After", "1")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


for flaw, seconds in {"polls": 0.05, "polls-slowly": 2.5}.items():
    if flaw in FLAWS:
        threading.Thread(target=poll, args=[seconds], daemon=True).start()
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Api).serve_forever()
