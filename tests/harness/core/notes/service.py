"""A tiny service for the harness's own tests. MODE plants a fault."""

import json
import os
import sys
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psycopg

MODE = os.environ.get("MODE")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200 if self.path == "/health" else 404, {})

    def do_POST(self):
        text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"]
        if MODE == "crash":
            print("out of cheese", flush=True)
            os._exit(7)
        if MODE == "leak":
            print(
                self.headers["Authorization"], os.environ["DATABASE_URL"], os.environ["SIGNING"], flush=True
            )
        if not text and MODE not in ("lenient", "leak"):
            return self.answer(400, {})
        if MODE == "ask":
            question = json.dumps({"messages": [{"role": "user", "content": text}]}).encode()
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            opener.open(os.environ["MODEL_URL"] + "/chat/completions", question).close()
        with psycopg.connect(os.environ["DATABASE_URL"]) as db:
            db.execute("insert into notes (body) values (%s)", [text])
        return self.answer(201, {"authorization": self.headers["Authorization"]})

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if MODE == "dead":
    print("cannot find the flux capacitor")
    sys.exit(3)
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
