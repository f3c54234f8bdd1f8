"""What the proxy guesses from a statement's text. Whether it wrote is never guessed: the server says."""

import re
from functools import lru_cache

_TOKENS = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?\*/)
      | (?P<kept>"[^"]*"|'[a-z_]{1,20}'(?!'))
      | \bE'(?:[^'\\]|\\.|'')*+' | '(?:[^']|'')*+'
      | \$(?P<quote>[a-z_]*)\$.*?\$(?P=quote)\$
      | \$\d+ | (?<![\w$])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?\b""",
    re.VERBOSE | re.DOTALL,
)
_VALUE = r"\?(?:::\w+)?"
_LISTS = re.compile(rf"\b(in ?\(|array\[){_VALUE}(?:, ?{_VALUE})+", re.IGNORECASE)
_SAVEPOINT = re.compile(r"\b(savepoint) \S+", re.IGNORECASE)

_DATA = re.compile(
    r"\(|(select|with|insert|update|delete|merge|values|table|call|do|copy|execute|truncate)\b", re.I
)
_HOUSEKEEPING = re.compile(
    r"(begin|start|set|show|reset|savepoint|release|rollback|abort|listen|unlisten|close|deallocate|discard)"
    r"\b|select (\?( as \w+)?|pg_advisory_unlock_all\(\))$|$",
    re.IGNORECASE,
)
_COMMIT = re.compile(r"(commit|end)\b|.*; ?(commit|end)( work| transaction)?$", re.IGNORECASE)
_BEGIN = re.compile(r"(begin|start)\b", re.IGNORECASE)
_STAYS_IN_BLOCK = re.compile(r"rollback( work| transaction)? to\b|.*(?<!no) chain$", re.IGNORECASE)


@lru_cache(maxsize=1024)
def shape(sql: str) -> str:
    """The statement without its values, so that it has one name whichever ids a driver pastes into it.

    Plain words such as 'pending' stay: they tell statements apart, and are neither ids nor keys.
    """
    text = _TOKENS.sub(lambda token: " " if token["comment"] else token["kept"] or "?", sql)
    text = " ".join(text.split()).strip("; ")
    return _SAVEPOINT.sub(r"\1 ?", _LISTS.sub(r"\1?", text))


@lru_cache(maxsize=1024)
def names(statement: str) -> frozenset[str]:
    """The identifiers in it, in lower case. Those of the tables that it reads and writes are among them."""
    return frozenset(re.findall(r"\w+", statement.lower()))


def may_write(statement: str) -> bool:
    """Such a statement has taken its snapshot, so a question asked after it changes nothing."""
    return any(_DATA.match(part.strip()) for part in statement.split(";")) and not is_housekeeping(statement)


def is_housekeeping(statement: str) -> bool:
    """It reads no table and takes no lock: BEGIN, SET, a pool's ping."""
    return all(_HOUSEKEEPING.match(part.strip()) for part in statement.split(";"))


def commits(statement: str) -> bool:
    return bool(_COMMIT.match(statement))


def is_batch(statements: str, in_block: bool) -> bool:
    """Whether several statements, sent as one message, will have committed by the time it is answered."""
    return commits(statements) or not (in_block or _BEGIN.match(statements) or is_housekeeping(statements))


def stays_in_block(statement: str) -> bool:
    """Its tag is COMMIT or ROLLBACK, yet a transaction is open afterwards."""
    return bool(_STAYS_IN_BLOCK.match(statement))
