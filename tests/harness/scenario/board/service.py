"""A notice board with sessions, a token in each form, uploads and event streams."""

import asyncio
import hashlib
import os
import secrets

import psycopg
from aiohttp import BasicAuth, web

db = psycopg.connect(os.environ["DATABASE_URL"], autocommit=True)
sessions = {}
routes = web.RouteTableDef()


def digest(password):
    return hashlib.sha256(password.encode()).hexdigest()


def is_known(name, password):
    return db.execute(
        "select 1 from people where name = %s and digest = %s", [name, digest(password)]
    ).fetchone()


def start_session(response, name=None):
    key = secrets.token_hex(16)
    sessions[key] = {"name": name, "csrf": secrets.token_urlsafe(12) + "+/=="}
    response.set_cookie("sid", key, secure=True)
    return sessions[key]


async def checked_form(request):
    session, form = sessions.get(request.cookies.get("sid")), await request.post()
    is_same_origin = request.headers.get("Origin", f"http://{request.host}") == f"http://{request.host}"
    if not (session and form.get("authenticity_token") == session["csrf"] and is_same_origin):
        raise web.HTTPForbidden
    return session, form


@routes.get("/health")
async def health(_):
    return web.Response()


@routes.get("/form")
async def form(request):
    response = web.Response(content_type="text/html")
    session = sessions.get(request.cookies.get("sid")) or start_session(response)
    response.text = f'<form><input type="hidden" name="authenticity_token" value="{session["csrf"]}"></form>'
    return response


@routes.post("/people")
async def sign_up(request):
    body = await request.json()
    db.execute("insert into people values (%s, %s)", [body["name"], digest(body["password"])])
    return web.json_response({"name": body["name"]}, status=201)


@routes.post("/login")
async def log_in(request):
    _, form = await checked_form(request)
    if not is_known(form["name"], form["password"]):
        raise web.HTTPUnauthorized
    del sessions[request.cookies["sid"]]
    response = web.Response(status=303, headers={"Location": f"http://{request.host}/form"})
    start_session(response, form["name"])
    return response


@routes.post("/notes")
async def write(request):
    session, form = await checked_form(request)
    text = form["text"] + (form["file"].file.read().hex() if "file" in form else "")
    query = "insert into notes (author, text) values (%s, %s) returning id"
    [note] = db.execute(query, [session["name"], text]).fetchone()
    return web.Response(status=303, headers={"Location": f"/notes?show={note}"})


@routes.get("/notes")
async def show(request):
    row = db.execute("select author, text from notes where id = %s", [request.query["show"]]).fetchone()
    return web.json_response(row, status=200 if row else 404)


@routes.get("/admin")
async def admin(request):
    basic = BasicAuth.decode(request.headers.get("Authorization", "Basic Og=="))
    is_allowed = request.headers.get("X-Api-Key") == os.environ["API_KEY"] or is_known(
        basic.login, basic.password
    )
    return web.Response(status=200 if is_allowed else 401)


@routes.route("*", "/events")
async def events(request):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    await response.write(b'data: {"n": 1}\n\n')
    while request.method == "GET":
        await asyncio.sleep(float(request.query["ping"]))
        await response.write(b": ping\n\n")
    return response


@routes.route("*", "/echo/{rest:.*}")
async def echo(request):
    seen = {
        "path": request.raw_path,
        "headers": {k.lower(): v for k, v in request.headers.items()},
        "body": await request.text(),
    }
    response = web.json_response(
        {"seen": seen, "id": 7, "odd": 'a/b "c"&d'}, headers={"Location": "http://x/echo/7"}
    )
    for name, value in request.query.items():
        response.set_cookie(name, value)
    return response


app = web.Application()
app.add_routes(routes)
web.run_app(app, host="127.0.0.1", port=int(os.environ["PORT"]))
