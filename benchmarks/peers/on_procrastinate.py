from procrastinate import App, JobContext, PsycopgConnector

from benchmarks.peers.work import CONCURRENCY, URL, handler, main

app = App(connector=PsycopgConnector(conninfo=URL, max_size=10))


@app.task(name="work", pass_context=True, retry=3)
async def process(context: JobContext, payload: str) -> None:
    await context.additional_context["handle"](payload)


async def enqueue(payloads):
    async with app.open_async():
        await app.schema_manager.apply_schema_async()
        await process.batch_defer_async(*({"payload": payload} for payload in payloads))


async def work():
    async with app.open_async():
        await app.run_worker_async(concurrency=CONCURRENCY, additional_context={"handle": handler()})


main(enqueue, work)
