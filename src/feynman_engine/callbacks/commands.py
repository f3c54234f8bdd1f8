"""`feynman-engine dead-letters`. It needs only the database, and works while the feature is off."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from uuid import UUID

import orjson

from feynman_engine.callbacks import dead_letters
from feynman_engine.db.connection import Database


async def run_action(db: Database, arguments: Namespace) -> bool:
    if arguments.action == "list":
        return await _list(db, arguments.platform)
    return await _replay(db, arguments.platform, arguments.event_ids)


async def _list(db: Database, platform: str | None) -> bool:
    async for letter in dead_letters.each(db, platform):
        sys.stdout.buffer.write(orjson.dumps(letter, option=orjson.OPT_APPEND_NEWLINE))
    return True


async def _replay(db: Database, platform: str | None, event_ids: Sequence[UUID]) -> bool:
    """Replays the named events, or else all of the platform's. False if one of them is no dead letter."""
    chosen = event_ids or [letter["event_id"] async for letter in dead_letters.each(db, platform)]
    all_found = True
    for event_id in dict.fromkeys(chosen):
        if await dead_letters.replay(db, event_id):
            print(f"Queued again: {event_id}")
        else:
            print(f"Not a dead letter: {event_id}", file=sys.stderr)
            all_found = False
    if not chosen:
        print("There are no dead letters.")
    return all_found
