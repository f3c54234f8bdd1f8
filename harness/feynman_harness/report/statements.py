"""A step's statement as a reviewer reads it: verb, table and condition, without the lists of columns."""

import re
from collections.abc import Sequence
from functools import lru_cache

from pglast.parser import ParseError

from feynman_harness.channels.postgres.sql import tokens

LONGEST_LIST = 48
"""A list up to this many characters says more than it hides, as in `SET state = 'paid'`."""
CAST_OF_A_VALUE = re.compile(r"(?<=\?)::\w+( WITH(OUT)? TIME ZONE)?(\[\])?", re.IGNORECASE)
END_OF_SELECT = frozenset({"from", "union", "where"})
END_OF_SET = frozenset({"from", "where", "returning"})
END_OF_VALUES = frozenset({"on", "returning"})


@lru_cache(maxsize=4096)
def brief(step: str) -> str:
    """`SELECT … FROM runs WHERE id = ?`. It reads tokens, since a name with `?` for its values does not parse.

    A step that is no SQL, such as a Redis command or an HTTP call, has none of these lists and stays whole.
    """
    step = CAST_OF_A_VALUE.sub("", step)
    try:
        found = tokens(step)
    except ParseError:
        return step
    words = [step[token.start : token.end + 1].lower() for token in found]
    pieces, done, index = [], 0, 0
    while index < len(words):
        first, last = _list_at(words, index)
        if first < last and found[last - 1].end - found[first].start >= LONGEST_LIST:
            pieces += [step[done : found[first].start], "…"]
            done, index = found[last - 1].end + 1, last
        else:
            index += 1
    return "".join(pieces) + step[done:]


def _list_at(words: Sequence[str], index: int) -> tuple[int, int]:
    """The range of tokens of the list that the word at `index` opens. Empty if it opens none."""
    word, first = words[index], index + 1
    if word == "select":
        last = _end(words, first, END_OF_SELECT)
        # With no FROM, the list is all that the statement does: `SELECT pg_advisory_lock(…)`.
        return first, last if "from" in words[last : last + 1] else first
    if word == "set" and "update" in words[max(0, index - 8) : index]:
        return first, _end(words, first, END_OF_SET)
    if word == "values":
        return first, _end(words, first, END_OF_VALUES)
    if word == "returning" or (word == "(" and _follows_insert(words, index)):
        return first, _end(words, first, frozenset())
    return first, first


def _follows_insert(words: Sequence[str], index: int) -> bool:
    """Whether the bracket stands after `INTO table`, which may have a schema and an alias."""
    before = words[max(0, index - 6) : index]
    return "into" in before and not {"(", "values", "select"} & set(before[before.index("into") :])


def _end(words: Sequence[str], start: int, keywords: frozenset[str]) -> int:
    """The first of these keywords outside brackets, or else the end of the statement or of its own brackets."""
    depth = 0
    for index in range(start, len(words)):
        depth += (words[index] == "(") - (words[index] == ")")
        if depth < 0 or (depth == 0 and (words[index] in keywords or words[index] == ";")):
            return index
    return len(words)
