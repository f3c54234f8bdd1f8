"""What bears on sizing: submit latency on a large database, and one worker under slow model calls."""

import statistics
from functools import partial
from itertools import count

import httpx
import psutil

from benchmarks.jobs import all_done, backlog, require_rows
from benchmarks.rig import ENGINE, PATIENCE, Figures, Rig, require
from benchmarks.traffic import NO_RATE_LIMIT, send, submission
from feynman_harness.waiting import wait_for

HISTORY = 1_000_000
USERS = 10_000
SUBMISSIONS = 1000
SLOW_CALLS = 500

# Finished jobs in the three tables that a submission writes. Keys are random and of their real length.
FILL = """
with job as (
    insert into ai_job (id, user_id, job_type, engine, status, lifecycle_status, queue_name,
        input_schema_version, idempotency_key)
    select left(md5(n::text), 24), 'user' || n %% %(users)s, 'feynman_evaluation', 'unified', 'completed',
        'succeeded', 'ai-interactive', '1.0.0', 'feynman:' || encode(sha256(n::text::bytea), 'hex')
    from generate_series(1, %(jobs)s) n returning id, job_type
), snapshot as (
    insert into ai_job_snapshot (job_id, content, content_hash) select id, '{}', '' from job
)
insert into outbox_event (status, event_type, job_id, job_type, payload)
select 'delivered', 'ai.job.enqueue', id, job_type, '{}' from job
"""


def measure_latency(rig: Rig) -> Figures:
    numbers = count()

    def submit_to(url: str) -> Figures:
        batch = [next(numbers) for _ in range(max(2, rig.size(SUBMISSIONS)))]
        seconds = send(url, (submission(n, f"user{n % USERS}") for n in batch), 201, clients=1)
        percentiles = statistics.quantiles(seconds, n=100, method="inclusive")
        return {"p50_ms": 1000 * percentiles[49], "p99_ms": 1000 * percentiles[98]}

    with rig.server.database(rig.migrated()) as empty, rig.server.database(rig.migrated()) as full:
        full.execute("set statement_timeout = 0; set session_replication_role = replica")  # no key checks
        full.execute(FILL, {"jobs": rig.size(HISTORY), "users": USERS})
        full.execute("vacuum analyze")
        full.execute("checkpoint")
        with rig.api(empty, **NO_RATE_LIMIT) as small, rig.api(full, **NO_RATE_LIMIT) as large:
            return rig.alternate({"empty": partial(submit_to, small), "full": partial(submit_to, large)})


def measure_slow_calls(rig: Rig) -> Figures:
    """The receiver holds every evaluation call open until it is asked for its counts."""
    calls = rig.size(SLOW_CALLS)
    settings = {"JOB_CONCURRENCY": calls, "DEEPSEEK_BASE_URL": f"{rig.receiver}/held"}
    with (
        rig.server.database(backlog(rig, calls)) as db,
        rig.spawn([*ENGINE, "worker"], db, **settings) as worker,
    ):

        def all_held() -> bool:
            return httpx.get(f"{rig.receiver}/counts", trust_env=False).json() == {"evaluations": calls}

        wait_for(all_held, f"{calls} model calls at once", PATIENCE)
        process = psutil.Process(worker.pid)
        held = process.memory_info().rss
        rig.received()
        wait_for(lambda: db.exists(all_done(calls)), "the held jobs", PATIENCE)
        released = process.memory_info().rss
        theirs = "from pg_stat_activity where datname = %s and application_name <> 'feynman-harness'"
        connections = db.value(f"select count(*) {theirs} and backend_type = 'client backend'", [db.name])
        require_rows(db, calls)
    require("Card calls", rig.received(), {"cards": calls})
    return {"held_mb": held / 1e6, "after_all_answer_mb": released / 1e6, "connections": connections}
