"""A traffic file, read and checked whole before any service starts, and kept on disk."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from feynman_harness.errors import UsageError
from feynman_harness.scenario.case import BadRecord, Case, NotReplayed, OverLimit
from feynman_harness.scenario.sessions import with_jars, with_tokens
from feynman_harness.scenario.sources import har, jsonl
from feynman_harness.store import Spool

NAMED = 10
MOST_REASONS = 50
STRIPPED_BY_CHROME = {"authorization", "cookie", "set-cookie"}


@dataclass
class Skip:
    reason: str
    is_fault: bool
    """The record is wrong, as opposed to one that there is no point in replaying."""
    count: int
    sources: list[str]
    """The first few."""

    def __str__(self) -> str:
        more = self.count - len(self.sources)
        return f"{', '.join(self.sources)}{f' and {more} more' if more else ''}: {self.reason}"


class Traffic:
    def __init__(self, path: Path | None, declared: Sequence[Case] = ()) -> None:
        """The `declared` requests come after the file's."""
        self.path = path or Path("the declared operations")
        self._declared = declared
        self._is_har = False
        self._cases: Spool[Case] = Spool()
        self._skips: dict[str, Skip] = {}
        self._shown: set[str] = set()
        """Which of the headers that tell users apart the file has anywhere."""
        if path:
            self._read(path)

    def _read(self, path: Path) -> None:
        try:
            with path.open(encoding="utf-8-sig") as file:
                self._is_har = _is_har(path, file)
                if self._is_har:
                    self._load(har.records(file), har.read)
                else:
                    self._load(jsonl.records(file), jsonl.read)
        except OSError as error:
            raise UsageError(f"Cannot read the traffic file {path}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise UsageError(f"The traffic file {path} is not UTF-8 text. Unpack it or save it so.") from None
        except (OverLimit, har.Broken) as error:
            raise UsageError(f"The traffic file {path} is refused: {error}.") from None
        if not self._cases and self.faults:
            raise UsageError(f"The traffic file {path} has no usable record. {self.faults[0]}")

    def __iter__(self) -> Iterator[Case]:
        return chain(self._recorded(), self._declared)

    def _recorded(self) -> Iterator[Case]:
        if {"cookie", "set-cookie"} <= self._shown:
            return with_jars(self._cases)
        is_stripped = self._is_har and not self._shown
        return with_tokens(self._cases) if is_stripped else iter(self._cases)

    def __len__(self) -> int:
        return len(self._cases) + len(self._declared)

    @property
    def skips(self) -> list[Skip]:
        return list(self._skips.values())

    @property
    def faults(self) -> list[Skip]:
        return [skip for skip in self.skips if skip.is_fault]

    def _load(
        self, records: Iterable[tuple[str, Any]], read: Callable[[str, Any], tuple[Case, float | None]]
    ) -> None:
        rank = 0.0
        for source, record in records:
            try:
                case, started = read(source, record)
            except (BadRecord, NotReplayed) as error:
                self._skip(source, str(error), isinstance(error, BadRecord))
            else:
                rank = started or rank  # with no time of its own, it follows the one before it
                self._cases.append(case, rank)
                self._shown |= {*case.credentials, *case.recorded.headers} & STRIPPED_BY_CHROME

    def _skip(self, source: str, reason: str, is_fault: bool) -> None:
        if is_fault and reason not in self._skips and len(self._skips) >= MOST_REASONS:
            reason = "unreadable in other ways"
        skip = self._skips.setdefault(reason, Skip(reason, is_fault, 0, []))
        skip.count += 1
        if len(skip.sources) < NAMED:
            skip.sources.append(source)


def _is_har(path: Path, file: TextIO) -> bool:
    start = file.read(4096)
    file.seek(0)
    return path.suffix.lower() == ".har" or bool(re.match(r'\s*\{\s*"log"\s*:\s*\{', start))
