from bullmq import Queue, Worker

from benchmarks.peers.work import CONCURRENCY, URL, handler, main

BACKEND = {"backend": "postgres", "connection": URL}


async def enqueue(payloads):
    queue = Queue("work", BACKEND)
    await queue.addBulk([{"name": "work", "data": {"payload": payload}} for payload in payloads])
    await queue.close()


async def work():
    handle = handler()

    async def process(job, _token):
        await handle(job.data["payload"])

    await Worker("work", process, {**BACKEND, "concurrency": CONCURRENCY, "autorun": False}).run()


main(enqueue, work)
