import asyncio
from functools import cache

from dbos import DBOS

from benchmarks.peers.work import CONCURRENCY, URL, Evaluations, main

DBOS(config={"name": "bench", "system_database_url": URL, "application_version": "1"})
evaluations = cache(Evaluations)


@DBOS.step()
async def evaluate(job_id):
    return await evaluations().evaluate(job_id)


@DBOS.step()
async def make_cards(event):
    await evaluations().make_cards(event)


@DBOS.workflow(name="work")
async def process(job_id):
    await make_cards(await evaluate(job_id))


async def enqueue(payloads):
    DBOS.listen_queues([])
    DBOS.launch()
    # At the default of a second, a worker would stand idle between polls.
    await DBOS.register_queue_async("work", worker_concurrency=CONCURRENCY, polling_interval_sec=0.05)
    for payload in payloads:
        await DBOS.enqueue_workflow_async("work", process, payload)
    DBOS.destroy()


async def work():
    DBOS.launch()
    await asyncio.Event().wait()


main(enqueue, work)
