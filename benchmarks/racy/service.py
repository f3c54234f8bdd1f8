"""A service with a narrow race: it checks and inserts in one statement, with no unique index."""

import os

from aiohttp import web
from psycopg_pool import AsyncConnectionPool

PLACE = "insert into orders select %(key)s where not exists (select from orders where key = %(key)s)"
pool = AsyncConnectionPool(os.environ["DATABASE_URL"], min_size=10, kwargs={"autocommit": True}, open=False)


async def place(request):
    order = await request.json()
    async with pool.connection() as db:
        await db.execute(PLACE, order)
    return web.Response()


async def ready(_request):
    return web.Response()


async def service():
    await pool.open(wait=True)
    app = web.Application()
    app.add_routes([web.post("/orders", place), web.get("/", ready)])
    return app


web.run_app(service(), host="127.0.0.1", port=int(os.environ["PORT"]))
