"""What a statement's text says, as PostgreSQL's own lexer reads it. Whether it wrote, only the server says."""

import re
from functools import lru_cache

from pglast.parser import ParseError, Token, scan
from pglast.parser import split as split_by_grammar

_COMMENTS = ("C_COMMENT", "SQL_COMMENT")
_NUMBERS = ("ICONST", "FCONST")
_STRINGS = ("SCONST", "USCONST", "BCONST", "XCONST")
_SEMICOLON = "ASCII_59"
_NOT_ASCII = re.compile(r"[^\x01-\x7f]")
_PLAIN_WORD = re.compile(r"'[a-z_]{1,20}'")
_END_OF_A_WORD = re.compile(r"[\w$]")

# These read shapes, which hold no value, comment or line break.
_VALUE = r"\?(?:::\w+)?"
_LISTS = re.compile(rf"\b(in ?\(|array\[){_VALUE}(?:, ?{_VALUE})+", re.IGNORECASE)
_SAVEPOINT = re.compile(r"\b(savepoint) \S+", re.IGNORECASE)
_PING = re.compile(r"select (\?( as \w+)?|pg_advisory_unlock_all\(\))", re.IGNORECASE)

_RUNS_A_ROUTINE = {"call", "do"}
_READS_OR_WRITES = {"(", "select", "with", "insert", "update", "delete", "merge", "values", "table", "copy"}
_READS_OR_WRITES |= {"execute", "truncate", "explain", *_RUNS_A_ROUTINE}
_HOUSEKEEPING = {"begin", "start", "set", "show", "reset", "savepoint", "release", "rollback", "abort"}
_HOUSEKEEPING |= {"listen", "unlisten", "close", "deallocate", "discard"}


def tokens(sql: str) -> list[Token]:
    """Raises ParseError where the server's lexer would."""
    return scan(_in_ascii(sql))


def split(sql: str) -> tuple[slice, ...]:
    """Where each statement is. Nowhere, if the server will refuse the text as a whole."""
    try:
        return split_by_grammar(_in_ascii(sql), only_slices=True)
    except ParseError:
        return ()


def first_word(statement: str) -> str:
    return next((words[0] for words in _words(shape(statement))), "")


def _in_ascii(sql: str) -> str:
    """pglast maps bytes back to characters in quadratic time. To the lexer, all beyond ASCII is a letter."""
    return sql if sql.isascii() else _NOT_ASCII.sub("_", sql)


@lru_cache(maxsize=1024)
def shape(sql: str) -> str:
    """The statement without its values, so that it has one name whichever ids a driver pastes into it.

    Plain words such as 'pending' stay: they tell statements apart, and are neither ids nor keys.
    Finding ids are digests of this text, and users store them.
    """
    try:
        found = tokens(sql)
    except ParseError as error:
        return f"{shape(sql[: error.args[1] or 0])} ?".lstrip()
    pieces, done = [], 0
    for token in found:
        start, text = token.start, sql[token.start : token.end + 1]
        if token.name in _COMMENTS:
            text = " "
        elif token.name in _NUMBERS:
            start -= _has_a_sign(sql, start)
            text = "." * text.startswith(".") + "?" + "." * text.endswith(".")
        elif token.name in _STRINGS or token.name == "PARAM":
            text = _without_its_value(text)
        else:
            continue
        pieces += [sql[done:start], text]
        done = token.end + 1
    text = " ".join("".join([*pieces, sql[done:]]).split()).strip("; ")
    return _SAVEPOINT.sub(r"\1 ?", _LISTS.sub(r"\1?", text))


def _has_a_sign(sql: str, start: int) -> bool:
    return sql.endswith("-", 0, start) and not (start > 1 and _END_OF_A_WORD.match(sql[start - 2]))


def _without_its_value(literal: str) -> str:
    if literal[0] in "E$":
        return "?"
    quote = literal.index("'")
    return literal if _PLAIN_WORD.fullmatch(literal, quote) else literal[:quote] + "?"


@lru_cache(maxsize=1024)
def _words(shapes: str) -> tuple[tuple[str, ...], ...]:
    """Each statement's tokens, in lower case."""
    statements: list[list[str]] = [[]]
    try:
        found = tokens(shapes)
    except ParseError:  # the name of a step on another channel need not be SQL
        return (tuple(shapes.lower().split()),)
    for token in found:
        if token.name == _SEMICOLON:
            statements.append([])
        else:
            statements[-1].append(shapes[token.start : token.end + 1].lower())
            if statements[-1][-2:] == ["savepoint", "?"]:  # in a shape, the name takes its semicolon with it
                statements.append([])
    return tuple(tuple(words) for words in statements if words)


@lru_cache(maxsize=1024)
def names(statement: str) -> frozenset[str]:
    """The identifiers in it, in lower case. Those of the tables that it reads and writes are among them."""
    return frozenset(word.strip("\"'") for words in _words(statement) for word in words)


def is_several(statements: str) -> bool:
    return len(_words(statements)) > 1


@lru_cache(maxsize=1024)
def may_write(statement: str) -> bool:
    """Such a statement has taken its snapshot, so a question asked after it changes nothing."""
    return any(words[0] in _READS_OR_WRITES for words in _words(statement)) and not is_housekeeping(statement)


def runs_a_routine(statement: str) -> bool:
    """A procedure or a DO block, which may commit by itself."""
    return any(words[0] in _RUNS_A_ROUTINE for words in _words(statement))


@lru_cache(maxsize=1024)
def is_housekeeping(statement: str) -> bool:
    """It reads no table and takes no lock: BEGIN, SET, a pool's ping."""
    return all(
        words[0] in _HOUSEKEEPING or _PING.fullmatch(" ".join(words).replace(" ( )", "()"))
        for words in _words(statement)
    )


def commits(statement: str) -> bool:
    """Whether it begins or ends with a commit. Each of the two phases of a two-phase commit is one."""
    every = _words(statement)
    return any(
        words[0] in ("commit", "end") or words[:2] == ("prepare", "transaction")
        for words in every[:1] + every[-1:]
    )


def commits_prepared(statement: str) -> bool:
    """It stores what an earlier transaction wrote, which may have been on another connection."""
    return any(words[:2] == ("commit", "prepared") for words in _words(statement))


def is_batch(statements: str, in_block: bool) -> bool:
    """Whether several statements, sent as one message, will have committed by the time it is answered."""
    every = _words(statements)
    if commits(statements) or any(words[0] == "commit" for words in every):
        return True
    return not (in_block or is_housekeeping(statements) or every[0][0] in ("begin", "start"))


def stays_in_block(statement: str) -> bool:
    """Its tag is COMMIT or ROLLBACK, yet a transaction is open afterwards."""
    return any(
        (words[0] == "rollback" and "to" in words[1:3]) or words[-2:] == ("and", "chain")
        for words in _words(statement)[-1:]
    )
