"""What grows with the traffic is kept on disk, in files that vanish with the process."""

import pickle
import sqlite3
import weakref
from collections.abc import Iterator
from typing import Generic, TypeVar

T = TypeVar("T")

IN_MEMORY = 20_000
FILTER_BYTES = 2**22


def _scratch(owner: object, schema: str) -> sqlite3.Connection:
    # With an empty name SQLite uses a private file that is already unlinked, behind a 2 MB cache.
    connection = sqlite3.connect("", check_same_thread=False)
    connection.executescript(f"pragma journal_mode = off; {schema}")
    weakref.finalize(owner, connection.close)
    return connection


class Spool(Generic[T]):
    """A list on disk, read back by rank, and in order of arrival within a rank."""

    def __init__(self) -> None:
        self._db = _scratch(self, "create table item (rank, value); create index by_rank on item (rank)")
        self._length = 0

    def append(self, item: T, rank: float = 0) -> None:
        self._db.execute("insert into item values (?, ?)", (rank, pickle.dumps(item)))
        self._length += 1

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[T]:
        for (value,) in self._db.execute("select value from item order by rank, rowid"):
            yield pickle.loads(value)


class Table:
    """A map of strings. Its newest entries are in memory, and can be taken back until `keep` is called."""

    def __init__(self, base: "Table | None" = None) -> None:
        self._base = base
        """Asked for the keys that this one lacks, and never changed."""
        self._recent: dict[str, str] = {}
        self.put = self._recent.__setitem__
        self.peek = self._recent.get
        """Quicker than `get`, but it knows only the newest entries."""
        self._kept = 0
        self._db: sqlite3.Connection | None = None
        self._may_hold = bytearray()
        """Marks the hashes of the keys on disk. Most keys that are asked for are new, and this says so."""

    def get(self, key: str) -> str | None:
        value = self._recent.get(key)
        if value is None and self._db and self._may_hold[hash(key) % FILTER_BYTES]:
            row = self._db.execute("select value from entry where key = ?", (_raw(key),)).fetchone()
            value = row[0].decode(errors="surrogatepass") if row else None
        return self._base.get(key) if value is None and self._base else value

    def keep(self) -> None:
        if len(self._recent) > IN_MEMORY:
            self._db = self._db or _scratch(self, "create table entry (key primary key, value) without rowid")
            entries = sorted((_raw(key), _raw(value)) for key, value in self._recent.items())
            self._db.executemany("insert or replace into entry values (?, ?)", entries)
            self._may_hold = self._may_hold or bytearray(FILTER_BYTES)
            for key in self._recent:
                self._may_hold[hash(key) % FILTER_BYTES] = 1
            self._recent.clear()
        self._kept = len(self._recent)

    def take_back(self) -> None:
        while len(self._recent) > self._kept:
            self._recent.popitem()


def _raw(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
