"""A shop with one route. A client that is unsure whether its order arrived sends it again with the same key."""

import json
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psycopg


def place_order(db, key, quantity):
    if db.execute("select id from orders where key = %s", [key]).fetchone():
        return 200
    order = db.execute("insert into orders (key) values (%s) returning id", [key]).fetchone()
    db.execute("insert into order_lines (order_id, quantity) values (%s, %s)", [order[0], quantity])
    return 201


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200 if self.path == "/health" else 404)

    def do_POST(self):
        if self.path != "/orders":
            return self.answer(404)
        try:
            order = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            key, quantity = str(order["key"]), int(order["quantity"])
        except (KeyError, TypeError, ValueError):
            return self.answer(400)
        try:
            with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as db:
                status = place_order(db, key, quantity)
        except psycopg.Error as error:
            self.log_error("%s", error)
            status = 500
        return self.answer(status)

    def answer(self, status):
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()


ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Shop).serve_forever()
