"""A service whose variants differ at every route, so that each request and row is shown in a finding."""

import json
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psycopg

COPIES = int(os.environ["COPIES"])


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer({"code": "PLAN_FULL" if COPIES > 1 else "OK"})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/login":
            return self.answer({"copies": COPIES})
        user = json.loads(body)
        row = [user["email"], user["card"], f"chose {user['password']}"]
        with psycopg.connect(os.environ["DATABASE_URL"]) as db:
            for _ in range(COPIES):
                db.execute("insert into users (email, card_number, note) values (%s, %s, %s)", row)
        return self.answer({})

    def answer(self, value):
        body = json.dumps(value).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
