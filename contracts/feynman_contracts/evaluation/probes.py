"""Looking at, and interfering with, what surrounds the service: its tables, its queue and its logs."""

import json
import signal
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import psutil
from psycopg import connect, sql
from redis import Redis

from feynman_harness.api import NotSupported, ServiceProcess, Stack, WaitTimeout

from .client import Job

LOOKS_AT_REST, LONGEST_UNREST_SECONDS = 4, 5

# Like PostgreSQL's own refusals, it quotes the row: a service that logs the error leaks what was in it.
REFUSE = """
create or replace function feynman_refuse() returns trigger language plpgsql as $$
begin
    if strpos(new::text, tg_argv[0]) > 0 then
        raise check_violation using message = 'refused by the check', detail = 'Failing row contains ' || new::text;
    end if;
    return new;
end $$"""
OPEN_TRANSACTION = """
select from pg_stat_activity where datname = current_database() and backend_type = 'client backend'
    and xact_start is not null and pid <> pg_backend_pid()"""
TABLES_BEHIND = """
select distinct refobjid::regclass::text as name from pg_depend join pg_rewrite on pg_rewrite.oid = objid
where classid = 'pg_rewrite'::regclass and refclassid = 'pg_class'::regclass
    and ev_class = to_regclass('pg_temp.' || %s) and refobjid <> ev_class"""


@contextmanager
def refusing(stack: Stack, relation: str, rows_holding: str = "") -> Iterator[None]:
    """Meanwhile, the table behind a relation refuses to store rows: all, or those that hold a text."""
    stack.db.execute(f"select from {relation} limit 0")
    tables = stack.db.rows(TABLES_BEHIND, [relation])
    if len(tables) != 1:
        raise NotSupported(
            f"Under [relations], the SELECT for {relation} must read one table for this check."
        )
    table = sql.SQL(tables[0]["name"])  # PostgreSQL has quoted it
    events = sql.SQL("insert or update" if rows_holding else "insert")
    trigger = "create trigger feynman_refuse before {} on {} for each row execute function feynman_refuse({})"
    stack.db.execute(REFUSE)
    stack.db.execute(sql.SQL(trigger).format(events, table, rows_holding))
    try:
        yield
    finally:
        stack.db.execute(sql.SQL("drop trigger feynman_refuse on {}").format(table))


def messages(job: Job) -> list[tuple[str, Any]]:
    """The queue and payload of each message about the job."""
    return [(queue, payload) for queue, payload in _all_messages(job.stack) if job.id in json.dumps(payload)]


def message_lock_left(job: Job) -> float:
    """The seconds for which BullMQ's lock on the message of a running job still holds."""
    if url := job.stack.values.get("redis_url"):
        with Redis.from_url(url) as redis:
            [lock] = redis.scan_iter(f"bull:*:{job.id}*:lock")
            return float(redis.pttl(lock)) / 1000
    until = "select locked_until_ms from bullmq.job where strpos(data::text, %s) > 0"
    return float(job.stack.db.value(until, [job.id])) / 1000 - time.time()


def add_message(job: Job, queue: str, message_id: str, payload: Mapping[str, str]) -> None:
    """Put a message about the job in the queue, as BullMQ's `add` does."""
    name, data, now = job.row["job_type"], json.dumps(payload), int(time.time() * 1000)
    options = json.dumps({"removeOnComplete": True, "removeOnFail": True})
    if url := job.stack.values.get("redis_url"):
        fields = {"name": name, "data": data, "opts": options, "timestamp": now, "delay": 0, "priority": 0}
        with Redis.from_url(url) as redis, redis.pipeline() as together:
            together.hset(f"bull:{queue}:{message_id}", mapping=fields)
            together.lpush(f"bull:{queue}:wait", message_id)
            together.zadd(f"bull:{queue}:marker", {"0": 0})  # what a waiting worker blocks on
            together.execute()
    else:
        add = "select bullmq.add_job(%s, %s, %s, %s, %s, 0, 0, %s, 1, null, null, null, null, null, false)"
        # On the stack's own connection, the pack's relation `job` would hide BullMQ's table of that name.
        with connect(job.stack.db.url, autocommit=True) as connection:
            connection.execute(add, [queue, message_id, name, data, options, now])


def lose_messages(job: Job) -> None:
    """As if the job had been dispatched to a queue that then lost everything."""
    db = job.stack.db
    if url := job.stack.values.get("redis_url"):
        with Redis.from_url(url) as redis:
            redis.flushall()
    else:
        db.execute("delete from queue_message where strpos(payload::text, %s) > 0", [job.id])
    db.execute("delete from job_outbox where job_id = %s", [job.id])
    db.execute("update job set queued_at = queued_at - interval '1 day' where id = %s", [job.id])


def expire_lease(job: Job) -> None:
    """Spare the wait for a dead worker's lease, where the target maps it."""
    if job.stack.db.has("job", "lease_expires_at"):
        aged = "update job set lease_expires_at = lease_expires_at - interval '1 day' where id = %s"
        job.stack.db.execute(aged, [job.id])


def freeze(stack: Stack, *processes: ServiceProcess) -> None:
    """Stall the processes at a moment when they hold no lock that would stall the others too."""

    def frozen() -> bool:
        send_signal(signal.SIGSTOP, *processes)
        if stack.db.exists(OPEN_TRANSACTION):
            send_signal(signal.SIGCONT, *processes)
            return False
        return True

    stack.wait(frozen, "a moment when the service has no open transaction")


def send_signal(number: signal.Signals, *processes: ServiceProcess) -> None:
    for process in processes:
        process.send_signal(number)


def wait_for_rest(stack: Stack, *processes: ServiceProcess) -> None:
    """Until several looks in a row find them asleep and the database idle. Some services never rest."""
    shells = [psutil.Process(process.pid) for process in processes]
    members = [member for shell in shells for member in (shell, *shell.children(recursive=True))]
    busy = "select from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()"
    looks = 0

    def rests() -> bool:
        nonlocal looks
        computes = any(member.status() in ("running", "disk-sleep") for member in members)
        looks = 0 if computes or stack.db.exists(f"{busy} and state <> 'idle'") else looks + 1
        return looks >= LOOKS_AT_REST

    with suppress(WaitTimeout, psutil.NoSuchProcess):
        stack.wait(rests, "rest", LONGEST_UNREST_SECONDS)


def wait_for_next_second(stack: Stack) -> None:
    second = int(time.time())
    stack.wait(lambda: int(time.time()) > second, "the next second")


def places_holding(stack: Stack, text: str) -> list[str]:
    """Each table, queue and log in which the text stands."""
    # A row's text shows bytea in hex.
    search = sql.SQL(
        "select {} as place from {} t where strpos(t::text, %(text)s) + strpos(t::text, %(hex)s) > 0"
    )
    everywhere = sql.SQL(" union ").join(
        search.format(table.as_string(), table) for table in stack.db.tables()
    )
    places = [row["place"] for row in stack.db.rows(everywhere, {"text": text, "hex": text.encode().hex()})]
    if any(text in str(fields) for _, fields in _redis_hashes(stack)):
        places.append("Redis")
    return places + [f"the log of {process.name}" for process in stack.processes if text in process.log()]


def _all_messages(stack: Stack) -> list[tuple[str, Any]]:
    if "redis_url" in stack.values:  # BullMQ keeps a message in the hash PREFIX:QUEUE:ID
        return [
            (key.split(":")[1], json.loads(job["data"])) for key, job in _redis_hashes(stack) if "data" in job
        ]
    return [
        (row["queue_name"], row["payload"])
        for row in stack.db.rows("select queue_name, payload from queue_message")
    ]


def _redis_hashes(stack: Stack) -> list[tuple[str, Any]]:
    if "redis_url" not in stack.values:
        return []
    with Redis.from_url(stack.values["redis_url"], decode_responses=True, encoding_errors="replace") as redis:
        return [(key, redis.hgetall(key)) for key in redis.scan_iter(_type="hash", count=1000)]
