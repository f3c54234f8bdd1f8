"""Running the migration on a database, through the proxy, and recording what it did."""

import copy
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from itertools import pairwise

from pglast.parser import ParseError, parse_sql_json

from feynman_harness.channels.postgres.inspection import Inspector, Statement
from feynman_harness.channels.postgres.proxy import NO_TLS, Proxy
from feynman_harness.channels.postgres.sql import first_word, shape, stays_in_block
from feynman_harness.channels.step import Gate
from feynman_harness.checks.migration.plan import MigrationPlan
from feynman_harness.errors import StartError, UsageError
from feynman_harness.oracles.migration_locks import use_between
from feynman_harness.postgres import table_use
from feynman_harness.postgres.catalogue import Table
from feynman_harness.postgres.database import Database
from feynman_harness.postgres.table_use import Look
from feynman_harness.target.connection_advice import connection_advice
from feynman_harness.target.lab import Lab
from feynman_harness.target.set_up import choose_login, privileged
from feynman_harness.target.spec import Service
from feynman_harness.target.stack import Stack
from feynman_harness.trial.idle import IdleDetector
from feynman_harness.trial.migration_history import (
    ROUTINE_WORDS,
    SCHEMA_WORDS,
    Executed,
    MigrationRun,
    TableUse,
)
from feynman_harness.trial.step_log import StepLog
from feynman_harness.waiting import happens, wait_for

LONGEST_SECONDS = 900
DISCONNECT = """
select pg_terminate_backend(pid) from pg_stat_activity
where strpos(datname, current_database()) > 0 and backend_type = 'client backend'
    and application_name <> 'feynman-harness'"""

Sizes = Mapping[Table, int]
"""The tables that are there before the migration, with their numbers of rows."""
GateMaker = Callable[[Stack, Inspector], Gate]


class Migrator:
    def __init__(self, lab: Lab, plan: MigrationPlan) -> None:
        if lab.variant in (plan.old, plan.new):
            lab = copy.copy(lab)
            lab.variant = None  # laid under the other one, it would make the two alike
        self.lab = lab
        self.plan = plan
        self.old = lab.target.service_for(lab.variant, plan.old)
        self.new = lab.target.service_for(lab.variant, plan.new)

    @property
    def starts_the_service(self) -> bool:
        return not self.plan.command

    def run(
        self, db: Database, *, watch: Sizes | None = None, gate: GateMaker | None = None, seconds: float = 0
    ) -> MigrationRun:
        """With `watch`, each statement's locks and scans of those tables are recorded too."""
        began, inspector, failure, ready_at = time.monotonic(), Inspector(), "", None
        seconds = max(seconds or LONGEST_SECONDS, self.lab.target.patience_seconds)
        databases: set[str] = set()
        with ExitStack() as teardown:
            teardown.enter_context(table_use.planning_as_if_large(db))
            if watch is not None:
                look = table_use.look_at([table.oid for table in watch])
                inspector.question = look.encode()
                if self.lab.server.roles.are_possible:
                    teardown.enter_context(table_use.looking_inside_routines(db, look))
            teardown.callback(disconnect, db)
            try:
                if commands := self.plan.command or self.new.setup:
                    with (
                        privileged(self.lab.server, db, self.new, inspector) as proxy,
                        self._around(self.new, db, proxy, inspector, gate, databases) as (stack, _),
                    ):
                        _run_commands(stack, commands, seconds)
                if self.starts_the_service:
                    ready_at = self.start(self.new, db, inspector, gate, databases)
            except StartError as error:
                failure = self.lab.secrets.mask(str(error))
        statements = _as_history(inspector.statements, watch or {})
        others = frozenset(databases - {db.name, "postgres", "template1"})
        return MigrationRun(statements, failure, time.monotonic() - began, ready_at, others)

    def start(
        self,
        service: Service,
        db: Database,
        inspector: Inspector | None = None,
        gate: GateMaker | None = None,
        databases: set[str] | None = None,
    ) -> int:
        """Start it, let it finish starting, and stop it. Returns how many statements it had sent when ready."""
        server, inspector = self.lab.server, inspector or Inspector()
        choose_login(server, db, service)
        with (
            Proxy(server.plain_address or db.url, inspector=inspector) as proxy,
            self._around(service, db, proxy, inspector, gate, databases) as (stack, log),
        ):
            for command in service.start:
                stack.spawn(command)
            stack.wait_until_ready()
            ready_at = len(inspector.statements)
            IdleDetector(stack, log).wait(self.lab.target.patience_seconds / 3)
            if died := [process for process in stack.processes if process.died]:
                raise StartError(died[0].describe())
        disconnect(db)
        return ready_at

    @contextmanager
    def _around(
        self,
        service: Service,
        db: Database,
        proxy: Proxy | None,
        inspector: Inspector,
        gate: GateMaker | None,
        databases: set[str] | None,
    ) -> Iterator[tuple[Stack, StepLog]]:
        if proxy is None:
            raise UsageError(NO_TLS)
        with self.lab.surround(service, db, proxy) as stack:
            log = StepLog()
            log.gate = gate(stack, inspector) if gate else Gate()
            proxy.install(log)
            try:
                yield stack, log
            except StartError as error:
                raise StartError(f"{error}\n{connection_advice(stack)}".rstrip()) from None
        if databases is not None:
            databases |= proxy.databases


def disconnect(db: Database) -> None:
    """Returns once the server has let go of all that the service held, advisory locks among it."""
    wait_for(lambda: not db.exists(DISCONNECT), "the migration's connections to end")


def _run_commands(stack: Stack, commands: Sequence[str], seconds: float) -> None:
    for command in commands:
        process = stack.spawn(command)
        if not happens(lambda: process.exit_status is not None, seconds):  # noqa: B023
            raise StartError(f"It has not ended after {seconds:.0f} s: {process.describe()}")
        if process.exit_status:
            raise StartError(process.describe())


def _as_history(statements: Sequence[Statement], watched: Sizes) -> list[Executed]:
    history = []
    for statement, following in pairwise([*statements, None]):
        assert statement is not None
        step, word = statement.step, first_word(statement.text)
        looks = [Look.parse(answer.value) for answer in statement.answers]
        ends_its_batch = step.is_batch and not (following and following.step is step)
        is_rollback = word in ("rollback", "abort") and not stays_in_block(shape(statement.text))
        commits = statement.has_run and (word in ("", "commit", "end") or ends_its_batch) and step.commits
        begins_writing = bool(looks) and looks[-1].has_written and not looks[0].has_written
        writes = word in SCHEMA_WORDS | ROUTINE_WORDS or (step.wrote and word != "commit") or begins_writing
        history.append(
            Executed(
                statement.text.encode(errors="replace").decode().strip(),
                statement.name,
                statement.index,
                step.backend,
                "rollback" if is_rollback else "commit" if commits else "",
                statement.has_run and writes and word not in ("begin", "start", "set"),
                _uses(statement, looks, watched, word),
                statement.sqlstate,
                statement.error,
            )
        )
    return history


@lru_cache(maxsize=64)
def _has_an_equality(statement: str) -> bool:
    """As PostgreSQL's parser reads it: `=` and IN are operators of that name, and SET's sign is none."""
    try:
        return '"name":[{"String":{"sval":"="}}]' in parse_sql_json(statement)
    except (ParseError, UnicodeError):
        return False


def _uses(statement: Statement, looks: Sequence[Look], watched: Sizes, word: str) -> tuple[TableUse, ...]:
    uses = []
    for (before, after), answer in zip(pairwise(looks), statement.answers[1:], strict=True):
        is_query = answer.moment != "ddl_command_end" and word not in SCHEMA_WORDS
        for table, rows in watched.items():
            # In a table of one row, the counts cannot tell a look-up by key from a walk through the index.
            may_be_brief = is_query and (
                rows > 1 or word in ROUTINE_WORDS or _has_an_equality(statement.text)
            )
            if use := use_between(before, after, table.oid, table.name, rows, may_be_brief):
                # TRUNCATE gives a table a new, empty file, which takes no time.
                uses.append(TableUse(use.table, use.lock) if word == "truncate" else use)
    return tuple(dict.fromkeys(uses))
