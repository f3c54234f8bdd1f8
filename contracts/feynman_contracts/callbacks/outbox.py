"""The service's outbox, read and aged through the `callback_event` relation."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import psycopg

from feynman_harness.api import NotSupported, Stack

FINISHED = ("delivered", "dead_letter")


class Outbox:
    """Moving a row's times stands in for waiting, so the service runs on its real timers."""

    def __init__(self, stack: Stack, claim_timeout: float) -> None:
        self.db = stack.db
        self.claim_timeout = claim_timeout

    def status(self, event_id: str) -> str | None:
        status: str | None = self.db.value("select status from callback_event where id = %s", [event_id])
        return status

    def unfinished(self, sessions: Sequence[str]) -> int:
        query = (
            "select count(*) from callback_event where session_id::text = any(%s) and status::text <> all(%s)"
        )
        return int(self.db.value(query, [list(sessions), list(FINISHED)]))

    def hurry(self, sessions: Sequence[str]) -> None:
        """Make these conversations' retries due, all in one instant."""
        self.db.execute(
            "update callback_event set next_attempt_at = now()"
            " where session_id::text = any(%s) and status = 'retrying' and next_attempt_at > now()",
            [list(sessions)],
        )

    def postpone(self, sessions: Sequence[str]) -> dict[str, tuple[str, float]]:
        """Put off their waiting retries by a day. Returns session: (event, epoch at which it was due)."""
        rows = self.db.rows(
            "update callback_event set next_attempt_at = next_attempt_at + interval '24 hours'"
            " where session_id::text = any(%s) and status = 'retrying'"
            " and next_attempt_at between now() and now() + interval '12 hours'"
            " returning session_id::text, id::text,"
            " extract(epoch from next_attempt_at - interval '24 hours')::float as due",
            [list(sessions)],
        )
        return {row["session_id"]: (row["id"], row["due"]) for row in rows}

    def abandon(self, event_ids: Sequence[str]) -> None:
        """Leave these events as a worker does that claims them and dies."""
        self._write("status = 'claiming', claimed_at = now() where id::text = any(%s)", [list(event_ids)])

    def change(self, event_id: str, *, due_in: float | None = None, **columns: object) -> None:
        """Set an event's columns, and when it is due, in one instant."""
        assignments = [f"{name} = %({name})s" for name in columns]
        if due_in is not None:
            assignments.append("next_attempt_at = now() + make_interval(secs => %(due_in)s)")
        self._write(
            f"{', '.join(assignments)} where id = %(id)s", {**columns, "due_in": due_in, "id": event_id}
        )

    def make_overdue(self, seconds_by_event: Mapping[str, float]) -> None:
        """Make these events due in one instant, each as if it had been waiting for so long."""
        self._write(
            "next_attempt_at = now() - make_interval(secs => (%(ages)s::jsonb -> id::text)::float)"
            " where %(ages)s::jsonb ? id::text",
            {"ages": json.dumps(seconds_by_event)},
        )

    def rewrite(self, message_id: str, event_types: Sequence[str]) -> None:
        """Move a message's waiting rows within the table and its indexes, in this order. No value changes."""
        move = (
            "next_attempt_at = next_attempt_at + make_interval(secs => %s)"
            " where source_message_id = %s and event_type::text = %s and status = 'pending'"
        )
        with self.db.connection.transaction():
            for event_type in event_types:
                for seconds in (1, -1):  # an update that changes no indexed value keeps its place in an index
                    self._write(move, [seconds, message_id, event_type])

    def _write(self, assignments: str, values: Sequence[object] | Mapping[str, object]) -> None:
        try:
            self.db.execute(f"update callback_event set {assignments}", values)
        except (psycopg.IntegrityError, psycopg.DataError) as error:
            raise NotSupported(f"The check cannot arrange an event: {error.diag.message_primary}") from None

    def set_claim_ages(self, seconds_by_event: Mapping[str, float], older_than: float = -1) -> set[str]:
        """Returns the events that are still claimed. `older_than` spares a claim that was made anew."""
        rows = self.db.rows(
            "update callback_event set claimed_at = now() - make_interval(secs => (%(ages)s::jsonb -> id::text)::float)"
            " where status = 'claiming' and %(ages)s::jsonb ? id::text"
            " and claimed_at < clock_timestamp() - make_interval(secs => %(older_than)s) returning id::text",
            {"ages": json.dumps(seconds_by_event), "older_than": older_than},
        )
        return {row["id"] for row in rows}

    def expire_claims(self, *event_ids: str) -> int:
        """Age these claims, or else all, beyond the timeout. Returns how many there were."""
        every = "select id::text from callback_event where status = 'claiming'"
        chosen = event_ids or [row["id"] for row in self.db.rows(every)]
        return len(self.set_claim_ages(dict.fromkeys(chosen, self.claim_timeout + 60)))

    def has_live_claim(self, event_id: str) -> bool:
        return self.db.exists(
            "select from callback_event"
            " where id = %s and status = 'claiming' and claimed_at > now() - make_interval(secs => %s)",
            [event_id, self.claim_timeout],
        )

    def now(self) -> float:
        return float(self.db.value("select extract(epoch from clock_timestamp())"))

    def blocked_by_us(self) -> int:
        """How many of the service's connections wait for a lock that the check holds."""
        query = (
            "select count(distinct pid) from pg_locks where not granted and %s = any(pg_blocking_pids(pid))"
        )
        return int(self.db.value(query, [self.db.connection.info.backend_pid]))

    def table_of(self, relation: str) -> str:
        """The quoted name of the table beneath a relation."""
        self.db.execute(f"select from {relation} limit 0")
        tables = self.db.rows(
            "select distinct refobjid::regclass::text as name from pg_depend join pg_rewrite on objid = oid"
            " where classid = 'pg_rewrite'::regclass and refclassid = 'pg_class'::regclass"
            " and ev_class = %s::regclass and refobjid <> ev_class",
            [f"pg_temp.{relation}"],
        )
        if len(tables) != 1:
            raise NotSupported(f"The check needs the relation '{relation}' to select from exactly one table.")
        return str(tables[0]["name"])

    @contextmanager
    def refusing_inserts(self, relation: str, text: str) -> Iterator[None]:
        """The database fails every insert of a row that contains `text`."""
        trigger = f"trigger feynman_trap before insert on {self.table_of(relation)}"
        with self._trap(trigger, text, "raise 'a fault injected by feynman'"):
            yield

    @contextmanager
    def holding_claims(self) -> Iterator[Callable[[], bool]]:
        """A claim stops inside its commit, which it completes when this exits. Yields "has one stopped?"."""
        table = self.table_of("callback_event")
        trigger = f"constraint trigger feynman_trap after update on {table} initially deferred"
        lock = "hashtext('feynman_trap')"
        queue_behind_us = f"perform pg_advisory_xact_lock_shared({lock})"
        with self._trap(trigger, "claiming", queue_behind_us), self.db.connection.transaction():
            self.db.execute(f"select pg_advisory_xact_lock({lock})")
            yield lambda: self.blocked_by_us() > 0

    @contextmanager
    def statistics_of_an_empty_table(self) -> Iterator[None]:
        """What the planner believes of an outbox that was last analysed while idle."""
        table = self.table_of("callback_event")
        with self.db.connection.transaction(force_rollback=True):  # a rollback leaves the row estimate
            self.db.execute(  # foreign keys that do not cascade would refuse the delete
                "select set_config('session_replication_role', 'replica', true)"
                " where current_setting('is_superuser')::bool"
            )
            self.db.execute(f"lock {table} in exclusive mode; delete from {table}; analyze {table}")
        self.db.execute(f"alter table {table} set (autovacuum_enabled = off)")  # also drops cached plans
        try:
            yield
        finally:
            self.db.execute(f"alter table {table} reset (autovacuum_enabled)")
            self.db.execute(f"analyze {table}")

    @contextmanager
    def _trap(self, trigger: str, text: str, action: str) -> Iterator[None]:
        """Rows are matched as text, so that no column name is needed. `text` is always the pack's own."""
        self.db.execute(
            "create function feynman_trap() returns trigger language plpgsql as"
            f" $$ begin if strpos(new::text, '{text}') > 0 then {action}; end if; return new; end $$;"
            f" create {trigger} for each row execute function feynman_trap()"
        )
        try:
            yield
        finally:
            self.db.execute("drop function feynman_trap cascade")
