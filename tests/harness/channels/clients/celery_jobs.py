"""python celery_jobs.py URL: as bullmq_jobs.js, with Celery."""

import sys
import threading

import redis
from celery import Celery

app = Celery(broker=sys.argv[1], backend=sys.argv[1])


@app.task
def send(line):
    redis.Redis.from_url(sys.argv[1]).rpush("done", line)


def enqueue():
    for line in sys.stdin:
        send.delay(line.strip())


threading.Thread(target=enqueue, daemon=True).start()
app.worker_main(["--quiet", "worker", "--pool=solo", "--without-mingle"])
