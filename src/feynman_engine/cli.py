"""The `feynman-engine` command. It imports nothing heavy until it knows what to run."""

import argparse
import gc
import re
import sys
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING
from uuid import UUID

if TYPE_CHECKING:
    from feynman_engine.db.connection import Database

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="feynman-engine", description="The reference engine. Its settings come from the environment."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, purpose, command in (
        ("migrate", "create or update the database's tables", _migrate),
        ("api", "serve HTTP", partial(_run, api=True, worker=False)),
        ("worker", "run jobs and deliver events", partial(_run, api=False, worker=True)),
        ("serve", "the API and a worker in one process", partial(_run, api=True, worker=True)),
        ("retry-cards", "ask again for the review cards that were given up on", _retry_cards),
    ):
        commands.add_parser(name, help=purpose, description=purpose).set_defaults(command=command)
    purpose = "queue failed jobs again, with fresh attempts"
    _add_retry_options(commands.add_parser("retry", help=purpose, description=purpose))
    purpose = "list or replay the callbacks that ran out of attempts"
    _add_dead_letter_actions(commands.add_parser("dead-letters", help=purpose, description=purpose))
    arguments = parser.parse_args(argv)

    gc.disable()  # importing makes no garbage worth a scan; the runtime turns it on again
    from feynman_engine.settings import SettingsError

    try:
        arguments.command(arguments)
    except SettingsError as error:
        parser.exit(2, f"feynman-engine: wrong settings\n{error}\n")


def _run(_arguments: argparse.Namespace, *, api: bool, worker: bool) -> None:
    from feynman_engine.callbacks.settings import load_callback_settings
    from feynman_engine.llm.settings import LlmSettings
    from feynman_engine.settings import (
        ApiSettings,
        RoutingSettings,
        Settings,
        WorkerSettings,
        check_all,
        load,
    )

    groups = [
        *([RoutingSettings, ApiSettings] if api else [Settings]),
        *([WorkerSettings, LlmSettings] if worker else []),
    ]
    check_all(*(partial(load, group) for group in groups), load_callback_settings)
    settings = load(Settings)
    import uvloop

    from feynman_engine.logs import configure_logging
    from feynman_engine.runtime import run

    configure_logging(settings.log_level)
    uvloop.run(run(settings, api=api, worker=worker))


def _migrate(_arguments: argparse.Namespace) -> None:
    import asyncio

    import psycopg
    from sqlalchemy.exc import DBAPIError

    from feynman_engine.db.schema import WrongEncoding, check_encoding, migrate
    from feynman_engine.evaluation.definitions import REGISTRY
    from feynman_engine.jobs.queue import migrate_queue
    from feynman_engine.settings import Settings, load

    settings = load(Settings)
    try:
        check_encoding(settings.database_url.get_secret_value())
        if settings.queue_url and not settings.redis_url:
            check_encoding(settings.queue_url.get_secret_value())
        migrate(settings.database_url.get_secret_value())
        asyncio.run(migrate_queue(settings, REGISTRY))
    except (DBAPIError, psycopg.Error, WrongEncoding) as error:
        sys.exit(f"feynman-engine: cannot migrate: {getattr(error, 'orig', error)}")
    print("The database is up to date.")


def _add_dead_letter_actions(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(command=_dead_letters)
    actions = parser.add_subparsers(required=True, dest="action")
    listing = actions.add_parser("list", help="one JSON object a line, oldest first")
    listing.add_argument("--platform", help="only this platform's")
    replay = actions.add_parser("replay", help="queue them again, at the tail of their conversations")
    which = replay.add_mutually_exclusive_group(required=True)
    which.add_argument("event_ids", nargs="*", type=UUID, default=[], metavar="EVENT_ID")
    which.add_argument("--platform", help="all of this platform's")


def _dead_letters(arguments: argparse.Namespace) -> None:
    from feynman_engine.callbacks.commands import run_action

    done = _with_database(f"{arguments.action} dead letters", lambda db: run_action(db, arguments))
    sys.exit(0 if done else 1)


def _add_retry_options(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(command=partial(_retry, parser))
    parser.epilog = "A TIME is an age (90s, 30m, 2h, 7d) or ISO 8601, in UTC unless it gives an offset."
    parser.add_argument("--since", type=_moment, metavar="TIME", help="jobs that failed at or after this")
    parser.add_argument("--until", type=_moment, metavar="TIME", help="jobs that failed before this")
    parser.add_argument(
        "--error-code", action="append", default=[], metavar="CODE", help="such as model_refused; repeatable"
    )
    parser.add_argument("--all", action="store_true", help="every failed job, however old")
    parser.add_argument("--dry-run", action="store_true", help="count them, and change nothing")


def _moment(text: str) -> datetime:
    try:
        if age := re.fullmatch(r"(\d+(?:\.\d+)?)([smhd])", text.strip().lower()):
            return datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: float(age[1])})
        moment = datetime.fromisoformat(text.strip().upper())
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(
            "give an age such as 2h, or a time such as 2026-06-21T08:30Z"
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _retry(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> None:
    from contextlib import aclosing

    from feynman_engine.evaluation.definitions import REGISTRY
    from feynman_engine.jobs.queue import JobQueue
    from feynman_engine.jobs.retrying import Choice, count_failed, retry_failed
    from feynman_engine.logs import configure_logging
    from feynman_engine.settings import Settings, load

    choice = Choice(arguments.since, arguments.until, [code.strip().lower() for code in arguments.error_code])
    if not (choice.since or choice.until or choice.error_codes or arguments.all or arguments.dry_run):
        parser.error("each job is paid for again, so choose: --since, --until, --error-code or --all")
    if choice.since and choice.until and choice.since >= choice.until:
        parser.error("--since must be earlier than --until")
    settings = load(Settings)
    configure_logging(settings.log_level)

    async def retry(db: "Database") -> int:
        async with aclosing(JobQueue(settings, REGISTRY)) as queue:
            chosen = await retry_failed(db, queue, choice, dry_run=arguments.dry_run)
        print(f"Jobs {'that would be ' if arguments.dry_run else ''}queued again: {chosen.total()}")
        if not chosen and (chosen := await count_failed(db)):
            print("These failed jobs do not match:")
        for code, count in chosen.most_common():
            print(f"  {code}: {count}")
        return 0

    _with_database("retry jobs", retry)


def _retry_cards(_arguments: argparse.Namespace) -> None:
    from feynman_engine.evaluation.review_cards import retry_abandoned

    print(f"Evaluations whose cards are queued again: {_with_database('retry cards', retry_abandoned)}")


def _with_database(purpose: str, action: "Callable[[Database], Awaitable[int]]") -> int:
    import asyncio

    import psycopg

    from feynman_engine.db.connection import Database
    from feynman_engine.settings import Settings, load

    async def run(db: Database) -> int:
        try:
            return await action(db)
        finally:
            await db.close()

    gc.enable()
    try:
        return asyncio.run(run(Database(load(Settings).database_url.get_secret_value())))
    except psycopg.Error as error:
        sys.exit(f"feynman-engine: cannot {purpose}: {error}")
