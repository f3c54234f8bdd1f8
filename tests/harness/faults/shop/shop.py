"""A small shop that knows nothing of the harness. FLAW chooses what is wrong with it, if anything."""

import json
import os
import sys
import threading
import time
from contextlib import contextmanager, nullcontext, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psycopg

FLAW = os.environ.get("FLAW", "")
SCHEMA = """
    create table orders (id int generated always as identity primary key, key text, state text default 'new');
    create table lines (order_id int references orders, quantity int, x int generated always as (quantity) stored);
    create table shipments (order_id int references orders);
    create table heartbeat (at timestamptz); insert into heartbeat values (now())"""
idle, remembered, mutex = [], {}, threading.Lock()


def connect():
    return psycopg.connect(os.environ["DATABASE_URL"], autocommit=True)


@contextmanager
def pooled():
    try:
        db = idle.pop()
    except IndexError:
        db = connect()
    try:
        yield db
    finally:
        if not db.closed or FLAW == "no-reconnect":
            idle.append(db)


def place(db, key, quantity):
    if key in remembered:
        return 200
    with (
        mutex if FLAW == "mutex" else nullcontext(),
        nullcontext() if FLAW == "no-transaction" else db.transaction(),
    ):
        if FLAW == "spins":
            while not db.execute("select pg_try_advisory_xact_lock(hashtext(%s))", [key]).fetchone()[0]:
                time.sleep(0.005)
        elif FLAW not in ("check-then-insert", "mutex"):
            db.execute("select pg_advisory_xact_lock(hashtext(%s))", [key])
        if FLAW != "no-dedup" and db.execute("select 1 from orders where key = %s", [key]).fetchone():
            return 200
        (order,) = db.execute("insert into orders (key) values (%s) returning id", [key]).fetchone()
        with suppress(psycopg.errors.ExternalRoutineException) if FLAW == "swallows" else nullcontext():
            db.execute("insert into lines (order_id, quantity) values (%s, %s)", [order, quantity])
    if FLAW == "cache":
        remembered[key] = order
    return 201


def place_in_one_statement(db, key, quantity):
    db.execute(
        f"with new as (insert into orders (key) select '{key}' where not exists (select from orders where key = "
        f"'{key}') returning id) insert into lines (order_id, quantity) select id, {quantity} from new"
    )
    return 201


def move(db, state):
    if FLAW == "check-then-update":
        order = db.execute("select id from orders where state = 'new'").fetchone()
        guard = ""
    else:
        order, guard = (1,), "and state = 'new'"
    with db.transaction():
        if (
            not order
            or not db.execute(f"update orders set state = %s where id = %s {guard}", [state, *order]).rowcount
        ):
            return 409
        if state == "shipped":
            db.execute("insert into shipments values (%s)", order)
    return 200


class Api(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        handlers = {"/orders": place_in_one_statement if FLAW == "one-statement" else place, "/state": move}
        try:
            with pooled() as db:
                self.answer(handlers[self.path](db, **body) if self.path in handlers else 404)
        except psycopg.Error as error:
            if FLAW == "exits" or (FLAW == "exits-once" and not Path("exited").exists()):
                Path("exited").touch()
                print(f"fatal: {error}", flush=True)
                os._exit(7)
            self.answer(500)

    def answer(self, status):
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


def ship_one(db):
    lock = {"claim-without-lock": "", "claim-blocks": "for update"}.get(FLAW, "for update skip locked")
    claim = f"update orders set state = 'shipped' where id = (select id from orders where state = 'new' limit 1 {lock})"
    with nullcontext() if FLAW == "strands" else db.transaction():
        if order := db.execute(claim + " returning id").fetchone():
            db.execute("insert into shipments values (%s)", order)


def work():
    while True:
        try:
            with pooled() as db:
                db.execute("update heartbeat set at = now()")
                ship_one(db)
        except psycopg.Error:
            if FLAW == "dead-loop":
                return
        time.sleep(0.02)


match sys.argv[1]:
    case "migrate":
        connect().execute(SCHEMA)
    case "api":
        ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Api).serve_forever()
    case "worker":
        work()
        threading.Event().wait()
