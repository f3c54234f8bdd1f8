import asyncpg
from pgqueuer import AsyncpgDriver, Job, PgQueuer, Queries

from benchmarks.peers.work import CONCURRENCY, URL, handler, main


async def enqueue(payloads):
    queries = Queries(AsyncpgDriver(await asyncpg.connect(URL)))
    await queries.install()
    await queries.enqueue(["work"] * len(payloads), [each.encode() for each in payloads], [0] * len(payloads))


async def work():
    pgq, handle = PgQueuer(AsyncpgDriver(await asyncpg.connect(URL))), handler()

    @pgq.entrypoint("work")
    async def process(job: Job) -> None:
        await handle(job.payload.decode())

    # The largest batch that it allows at this concurrency.
    await pgq.run(batch_size=CONCURRENCY // 2, max_concurrent_tasks=CONCURRENCY)


main(enqueue, work)
