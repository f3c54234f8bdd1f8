"""Sorting requests into kinds, and naming those. One kind is one route that runs the same SQL."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from feynman_harness.scenario.actions import ACTIONS
from feynman_harness.scenario.case import Case
from feynman_harness.scenario.fields import fields_of
from feynman_harness.scenario.scenario import Replayed
from feynman_harness.values import is_plural, words_of

ID, NAME = "{id}", "{name}"
QUOTED_WORD = re.compile(r"'(\w+)'")
# How many rows one statement inserts, and which of their values are null, depends on the request's data.
ROWS = re.compile(r"\bvalues ?\(.*?\)(?= ?(?:on conflict|returning|\)|as\b|$))", re.IGNORECASE)
WRITE = re.compile(
    r'\b(insert|update|delete|merge)(?: into| from)?(?: only)? (?!set\b)([\w."]+)', re.IGNORECASE
)
GRAPHQL_FIELD = re.compile(r"[^{]*+\{\s*(?:\w+\s*:\s*)?(\w+)")
PROCEDURE_FIELDS = (
    "action",
    "op",
    "operation",
    "command",
    "intent",
    "_action",
    "_method",
    "x-amz-target",
    "soapaction",
)


class Kind(NamedTuple):
    route: str
    """With the procedure's name, where one route serves many."""
    writes: frozenset[str]


def kinds_of(replayed: Sequence[Replayed]) -> list[Kind]:
    """Each request's kind."""
    writes = [frozenset(_statements(one)) for one in replayed]
    paths = [one.case.route.partition(" ")[2].split("/") for one in replayed]
    _blank_chosen_words(replayed, paths)
    for position in range(2, max(map(len, paths), default=0)):
        _blank_varying_words(
            position, paths, [(one.case.method, sql) for one, sql in zip(replayed, writes, strict=True)]
        )
    return [
        Kind(f"{one.case.method} {'/'.join(path)} {_procedure(one.case)}".rstrip(), sql)
        for one, path, sql in zip(replayed, paths, writes, strict=True)
    ]


def names_of(examples: Mapping[Kind, Replayed]) -> dict[Kind, str]:
    """A route's first kind is named after it. A later one adds what it writes that the first does not."""
    first: dict[str, list[str]] = {}
    names: dict[Kind, str] = {}
    for kind, example in examples.items():
        own = list(dict.fromkeys(map(_gist, example.writes)))
        name = kind.route
        if kind.route in first:
            extra = [gist for gist in own if gist not in first[kind.route]]
            missing = [f"no {gist}" for gist in first[kind.route] if gist not in own]
            name = f"{kind.route} ({(extra or missing or own)[0]})"
        if name in names.values():
            digest = hashlib.sha256(repr(sorted(kind.writes)).encode()).hexdigest()[:6]
            name = f"{name.removesuffix(')')}, {digest})"
        first.setdefault(kind.route, own)
        names[kind] = name
    return names


def tables_inserted_into(one: Replayed) -> list[str]:
    found = (match for write in one.writes for match in WRITE.finditer(write))
    return [_table(match) for match in found if match[1].lower() in ("insert", "merge")]


def _statements(one: Replayed) -> Iterator[str]:
    """Its writes, less the request's own words, which some drivers paste into the statement."""
    sent = {str(field.value) for field in fields_of(one.case)} if one.writes else set()
    for write in one.writes:
        yield QUOTED_WORD.sub(lambda word: "?" if word[1] in sent else word[0], ROWS.sub("values", write))


def _gist(write: str) -> str:
    match = WRITE.search(write)
    return f"{match[1].lower()} {_table(match)}" if match else " ".join(write.split()[:2])[:40]


def _table(write: re.Match[str]) -> str:
    return write[2].rpartition(".")[2].strip('"')


def _procedure(case: Case) -> str:
    members = {
        f.name: str(f.value) for f in fields_of(case) if f.place not in ("path", "key") and not f.within
    }
    if graphql := GRAPHQL_FIELD.match(members.get("query", "")):
        return graphql[1]
    names = ("method",) if "jsonrpc" in members or "rpc" in case.path else ()
    named = (members.get(name, "").strip('"') for name in (*names, "operationName", *PROCEDURE_FIELDS))
    return next((name for name in named if re.fullmatch(r"[A-Za-z][\w./:#-]{0,60}", name)), "")


def _may_be_name(path: list[str], position: int) -> bool:
    """`tea` in `/items/tea` may be. `ship` in `/orders/3/ship` is not, and nor is `posts` in `/api/posts/3`."""
    word, before, after = path[position], path[position - 1], path[position + 1 : position + 2]
    words = words_of(word)
    if (
        not words
        or word in (ID, NAME)
        or words[0] in ACTIONS
        or (after in ([ID], [NAME]) and is_plural(word))
    ):
        return False
    return before != ID and (before != NAME or not is_plural(word))


def _blank_chosen_words(replayed: Sequence[Replayed], paths: list[list[str]]) -> None:
    """A word that an earlier write sent or was answered, as `ann` in `/users/ann`, names a thing."""
    chosen: set[str] = set()
    for one, path in zip(replayed, paths, strict=True):
        for position in range(2, len(path)):
            if unquote(path[position]) in chosen and _may_be_name(path, position):
                path[position] = NAME
        if one.writes:
            chosen |= {str(field.value) for field in fields_of(one.case) if field.place in ("body", "query")}
            if isinstance(body := one.answer.body, dict):
                chosen |= {
                    value
                    for name, value in body.items()
                    if name in ("slug", "handle") and isinstance(value, str)
                }


def _blank_varying_words(
    position: int, paths: list[list[str]], effects: list[tuple[str, frozenset[str]]]
) -> None:
    """So does a word that varies between requests which run the same SQL, and any other word in its place."""
    words: dict[object, set[str]] = defaultdict(set)
    places = set()
    for path, (method, writes) in zip(paths, effects, strict=True):
        if position < len(path) and writes and (_may_be_name(path, position) or path[position] in (ID, NAME)):
            seen = words[method, writes, *path[:position], "", *path[position + 1 :]]
            seen.add(path[position])
            if len(seen) > 1:
                places.add(tuple(path[:position]))
    for path in paths:
        is_in_place = position < len(path) and tuple(path[:position]) in places
        if is_in_place and (_may_be_name(path, position) or path[position] == ID):
            path[position] = NAME
