"""A backlog of evaluations, drained by our worker and by each peer."""

import sys
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from benchmarks.rig import ENGINE, Figures, Rig, peers_python, require
from benchmarks.traffic import NO_RATE_LIMIT, send, submission
from feynman_harness.postgres.database import Database
from feynman_harness.target.redis import private_redis

JOBS = 1000
ROWS_OF_A_JOB = {
    "ai_job where lifecycle_status = 'succeeded' and attempt_count = 1": 1,
    "analysis_result": 1,
    "focus_item": 3,
    "ai_job_artifact": 4,
    "review_card": 3,
    "usage_log": 2,
}
# For each peer: the table that its worker takes from, and the rows there that are not finished.
PEERS = {
    "dbos": ("dbos.workflow_status", "status in ('ENQUEUED', 'PENDING')"),
    "procrastinate": ("procrastinate_jobs", "status in ('todo', 'doing')"),
    "pgqueuer": ("pgqueuer", "true"),
    "bullmq": ("bullmq.job", "state in ('waiting', 'active')"),
}


def backlog(rig: Rig, jobs: int) -> str:
    def submit(db: Database) -> None:
        rig.run([*ENGINE, "migrate"], db)
        with rig.api(db, **NO_RATE_LIMIT) as url:
            send(url, (submission(number, f"user{number}") for number in range(jobs)), 201)

    return rig.server.template(f"jobs{jobs}", submit)


def all_done(jobs: int) -> str:
    return f"select from review_card_receipt having count(*) = {jobs}"


def require_rows(db: Database, jobs: int) -> None:
    for rows, each in ROWS_OF_A_JOB.items():
        require(rows, db.value(f"select count(*) from {rows}"), each * jobs)


def ours(rig: Rig, workers: int = 1, redis: bool = False) -> Figures:
    jobs = rig.size(JOBS)
    with rig.server.database(backlog(rig, jobs)) as db, ExitStack() as stack:
        queue = stack.enter_context(private_redis(rig.folder)) if redis else ""
        drain = partial(rig.drain, gate="outbox_event", done=all_done(jobs), items=jobs)
        figures = drain(db, [*ENGINE, "worker"], workers=workers, QUEUE_URL=queue)
        require_rows(db, jobs)
    require("Model calls", rig.received(), {"evaluations": jobs, "cards": jobs})
    return figures


def drain_peer(rig: Rig, db: Database, peer: str, work: str, items: int, **settings: object) -> Figures:
    python = sys.executable if peer == "bullmq" else peers_python()
    command = [python, "-m", f"benchmarks.peers.on_{peer}", work]
    rig.run([*command, "enqueue"], db)
    table, unfinished = PEERS[peer]
    done = f"select where not exists (select from {table} where {unfinished})"
    return rig.drain(db, [*command, "work"], gate=table, done=done, items=items, **settings)


def theirs(rig: Rig, peer: str) -> Figures:
    jobs = rig.size(JOBS)
    with rig.server.database(backlog(rig, jobs)) as db:
        figures = drain_peer(rig, db, peer, "evaluations", jobs)
        require_rows(db, jobs)
    require("Model calls", rig.received(), {"evaluations": jobs, "cards": jobs})
    return figures


def ceiling(rig: Rig) -> Figures:
    jobs = rig.size(JOBS)
    with rig.server.database(backlog(rig, jobs)) as db:
        figures = drain_peer(rig, db, "bullmq", "nothing", jobs)
        require("Completed jobs", db.value("select count(*) from bullmq.job where state = 'completed'"), jobs)
    return figures


def measure(rig: Rig) -> Figures:
    peers = {peer: partial(theirs, rig, peer) for peer in ("dbos", "procrastinate", "pgqueuer")}
    return rig.alternate({"ours": partial(ours, rig), **peers, "queue_ceiling": partial(ceiling, rig)})


def measure_workers(rig: Rig) -> Figures:
    backends = {"postgres": False, "redis": True}
    return replace(rig, rounds=1).alternate(
        {f"{name}_{n}": partial(ours, rig, n, redis) for name, redis in backends.items() for n in (1, 2, 4)}
    )
