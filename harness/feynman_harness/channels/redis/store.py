"""Every change to every key of the private Redis, and the way back to an earlier state.

The server names the keys that change (CLIENT TRACKING in broadcast mode), so a look costs one round trip when
nothing has happened, and otherwise reads only those keys.
"""

import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import redis

from feynman_harness.channels.redis.rows import row_of, table_of
from feynman_harness.postgres.changes import Change

# One script, so that the keys are read as they stood at one moment.
READ = """
local whole = {string = {'GET'}, hash = {'HGETALL'}, set = {'SMEMBERS'}, list = {'LRANGE', 0, -1},
               zset = {'ZRANGE', 0, -1, 'WITHSCORES'}, stream = {'XRANGE', '-', '+'}}
local found = {}
for i = 2, #ARGV, 2 do
    redis.call('SELECT', ARGV[i])
    local key = ARGV[i + 1]
    local kind = redis.call('TYPE', key).ok
    local how = whole[kind] or {'DUMP'}
    found[i / 2] = kind ~= 'none' and {
        kind, redis.call(how[1], key, unpack(how, 2)), redis.call('PTTL', key), redis.call('TIME'),
        ARGV[1] == 'dump' and redis.call('DUMP', key)}
end
return found
"""
CLOCK_JITTER_MS = 5

Place = tuple[int, bytes]
"""A database's number and a key."""


@dataclass(frozen=True)
class Entry:
    kind: str
    value: Any
    expires_ms: int | None
    dump: bytes | None = None

    def row(self, place: Place) -> str:
        return row_of(*place, self.kind, self.value, self.expires_ms)

    def has_expired(self, now_ms: int) -> bool:
        return self.expires_ms is not None and self.expires_ms <= now_ms + CLOCK_JITTER_MS

    def is_like(self, other: "Entry") -> bool:
        drift = abs((self.expires_ms or 0) - (other.expires_ms or 0))
        return (self.kind, self.value) == (other.kind, other.value) and drift <= CLOCK_JITTER_MS


@dataclass(frozen=True)
class Mark:
    at_ms: int
    entries: dict[Place, Entry]


class RedisStore:
    """Connects on first use. The first `drain` gives every key that exists by then.

    A key that expires is no change: the service did nothing, and when it happens is an accident of timing.
    """

    def __init__(self, url: str) -> None:
        self._pool = redis.ConnectionPool.from_url(url, protocol=2, socket_timeout=None)
        self._known: dict[Place, Entry] = {}
        self._write_count: int | None = None

    def close(self) -> None:
        self._pool.disconnect()

    def drain(self) -> list[Change]:
        write_count, databases = self._status()
        if write_count == self._write_count:
            return []
        keys = self._changed_keys()
        if keys is None or self._write_count is None:
            places = self._all_places(databases) | set(self._known)
        else:
            # The server does not say in which database a key changed. One may be new since the last look.
            numbers = {*self._status()[1], *(number for number, _ in self._known)}
            places = {(number, key) for number in numbers for key in keys}
        self._write_count = write_count
        found, now_ms = self._read(places), _now_ms()
        changes = (self._note(place, found.get(place), now_ms) for place in sorted(places))
        return [change for change in changes if change and change.before != change.after]

    def position(self) -> Mark:
        return Mark(_now_ms(), self._read(self._all_places(self._status()[1]), dump=True))

    def undo(self, position: Mark, keep: Collection[str] = ()) -> bool:
        """Each key gets back the time that it had left. Blocked clients notice nothing: it is one transaction."""
        self.drain()
        elapsed = _now_ms() - position.at_ms
        commands: list[tuple[Any, ...]] = []
        for place in {*self._known, *position.entries}:
            (number, key), then, now = place, position.entries.get(place), self._known.get(place)
            if table_of(key) in keep:
                continue
            if then is None:
                commands += [("SELECT", number), ("DEL", key)]
                del self._known[place]
            # What a stream's consumers have read and acknowledged does not show in its value.
            elif then.expires_ms or then.kind == "stream" or not (now and now.is_like(then)):
                expires_ms = then.expires_ms and then.expires_ms + elapsed
                restore = ("RESTORE", key, expires_ms or 0, then.dump, "REPLACE", "ABSTTL")
                commands += [("SELECT", number), restore]
                self._known[place] = replace(then, expires_ms=expires_ms)
        results = self._ask(("MULTI",), *commands, ("EXEC",))
        return not any(isinstance(result, Exception) for result in results)

    def _note(self, place: Place, new: Entry | None, now_ms: int) -> Change | None:
        old = self._known.get(place)
        if new is None:
            if old is None or old.has_expired(now_ms):
                return None  # it stays known, so that writing it anew replaces its row
            del self._known[place]
        elif old and old.is_like(new):
            return None
        else:
            self._known[place] = new
        return Change(table_of(place[1]), old.row(place) if old else None, new.row(place) if new else None)

    def _status(self) -> tuple[int, list[int]]:
        """How many writes the server has counted, and the databases that hold keys."""
        fields = dict(line.partition(b":")[::2] for line in self._ask(("INFO",)).splitlines())
        databases = [int(name[2:]) for name in fields if name.startswith(b"db") and name[2:].isdigit()]
        return int(fields[b"rdb_changes_since_last_save"]), databases

    def _changed_keys(self) -> set[bytes] | None:
        """None if a database was flushed, for which the server names no keys."""
        listener = self._connections[1]
        listener.send_command("PING")
        batches = []
        while (message := listener.read_response())[0] != b"pong":
            batches.append(message[2])
        return None if None in batches else {key for batch in batches for key in batch}

    def _all_places(self, databases: Iterable[int]) -> set[Place]:
        return {(number, key) for number in databases for key in self._ask(("SELECT", number), ("KEYS", "*"))}

    def _read(self, places: Collection[Place], *, dump: bool = False) -> dict[Place, Entry]:
        words = [word for place in places for word in place]
        replies = self._ask(("EVAL", READ, 0, "dump" if dump else "", *words))
        entries = {}
        for place, reply in zip(places, replies, strict=True):
            if reply:
                kind, value, left_ms, (seconds, microseconds), dumped = reply
                expires_ms = int(seconds) * 1000 + int(microseconds) // 1000 + left_ms
                entries[place] = Entry(kind.decode(), value, expires_ms if left_ms >= 0 else None, dumped)
        return entries

    def _ask(self, *commands: tuple[Any, ...]) -> Any:
        """Sends the commands together, and returns the last one's reply."""
        connection = self._connections[0]
        connection.send_packed_command(connection.pack_commands(commands))
        return [connection.read_response() for _ in commands][-1]

    @cached_property
    def _connections(self) -> tuple[Any, Any]:
        """One for commands, and one on which the server names the keys that change."""
        commands: Any = self._pool.get_connection()
        listener: Any = self._pool.get_connection()
        listener.send_command("CLIENT", "ID")
        commands.send_command("CLIENT", "TRACKING", "ON", "BCAST", "REDIRECT", listener.read_response())
        listener.send_command("SUBSCRIBE", "__redis__:invalidate")
        commands.read_response()
        listener.read_response()
        return commands, listener


def _now_ms() -> int:
    return time.time_ns() // 1_000_000
