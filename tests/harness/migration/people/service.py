"""Stores people. With MIGRATE set, it first runs those statements, and notes that it has."""

import json
import os
from http.server import BaseHTTPRequestHandler, HTTPServer

import psycopg
from psycopg.rows import dict_row

CITY = os.environ.get("CITY", "city")


def connect(**options):
    return psycopg.connect(os.environ["DATABASE_URL"], row_factory=dict_row, **options)


class People(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, {})

    def do_POST(self):
        insert = (
            f"insert into people (name, {CITY}) values ('Ada', %s) returning {os.environ.get('SHOW', 'id')}"
        )
        try:
            with connect() as db:
                person = db.execute(insert, [os.environ.get("HOME_TOWN", "London")]).fetchone()
        except psycopg.Error as error:
            self.log_error("%s", error)
            return self.answer(500, {})
        return self.answer(201, person)

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


with connect(autocommit="DIRTY" in os.environ) as db:
    db.execute("update starts set count = count + 1")
    version = db.execute("select * from schema_version for update").fetchone()
    if version["dirty"]:
        raise SystemExit("The schema is dirty: repair it by hand")
    if version["number"] < 2 and "MIGRATE" in os.environ:
        db.execute("update schema_version set number = 2, dirty = true")
        db.execute(os.environ["MIGRATE"])
        db.execute("update schema_version set dirty = false")
HTTPServer(("127.0.0.1", int(os.environ["PORT"])), People).serve_forever()
