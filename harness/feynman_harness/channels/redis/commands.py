"""What kind of thing each Redis command is, as the server itself says, and what its step is called."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from feynman_harness.channels.names import without_values

SCRIPTS = (b"eval", b"evalsha", b"fcall")
BLOCK_ONLY_IF_ASKED = (b"xread", b"xreadgroup")


class Kind(Enum):
    READ = auto()
    WRITE = auto()
    """It may write. Whether it did is known only once it has run."""
    BLOCKING = auto()
    OTHER = auto()
    """It touches no key: AUTH, PING, PUBLISH, or a command that the server does not know."""


@dataclass(frozen=True)
class Command:
    kind: Kind
    name: str = ""


def key_name(key: bytes) -> str:
    return without_values(key.decode(errors="replace"), ":")


class Commands:
    def __init__(self, command_reply: list[Any]) -> None:
        self._known = {entry[0].lower(): (entry[3], entry[6]) for entry in _with_subcommands(command_reply)}

    def classify(self, words: Sequence[bytes]) -> Command:
        verb = words[0].lower()
        if verb.removesuffix(b"_ro") in SCRIPTS and len(words) > 2:
            return Command(Kind.WRITE, _script_name(verb, words))
        if (subcommand := b"|".join(words[:2]).lower()) in self._known:
            verb = subcommand
        first_key, categories = self._known.get(verb, (0, ()))
        if verb in BLOCK_ONLY_IF_ASKED:
            options = [word.lower() for word in words]
            if b"block" in options:
                return Command(Kind.BLOCKING)
            first_key = options.index(b"streams") + 1 if b"streams" in options else 0
        elif b"@blocking" in categories:
            return Command(Kind.BLOCKING)
        kind = Kind.WRITE if b"@write" in categories else Kind.READ if b"@read" in categories else Kind.OTHER
        keys = words[first_key : first_key + 1] if first_key else []
        return Command(kind, _name(verb.decode(errors="replace").upper().replace("|", " "), keys))


def transaction_of(queued: Sequence[Command]) -> Command:
    """MULTI … EXEC as one command. Inside it, a blocking command does not block."""
    on_keys = [command for command in queued if command.kind is not Kind.OTHER]
    if not on_keys:
        return Command(Kind.OTHER)
    kind = Kind.READ if all(command.kind is Kind.READ for command in on_keys) else Kind.WRITE
    return Command(kind, "MULTI " + "; ".join(dict.fromkeys(c.name for c in on_keys if c.name)))


def _script_name(verb: bytes, words: Sequence[bytes]) -> str:
    """Clients send a script's text the first time and its digest from then on, and both get one name."""
    keys = words[3:4] if words[2] != b"0" else []
    if verb.startswith(b"fcall"):
        return _name(f"FCALL {words[1].decode(errors='replace')}", keys)
    is_digest = verb.startswith(b"evalsha")
    digest = words[1].decode(errors="replace").lower() if is_digest else hashlib.sha1(words[1]).hexdigest()
    return _name(f"EVALSHA {digest[:8]}", keys)


def _name(verb: str, keys: Sequence[bytes]) -> str:
    return " ".join([verb, *map(key_name, keys)])


def _with_subcommands(entries: list[Any]) -> Iterator[Any]:
    for entry in entries:
        yield entry
        yield from entry[9] if len(entry) > 9 else ()
