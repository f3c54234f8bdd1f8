"""Strings as JavaScript measures them (E5) and as PostgreSQL accepts them (E14)."""

import re

# ECMAScript's WhiteSpace and LineTerminator. Unlike str.strip() it has U+FEFF, and not U+001C-1F or U+0085.
WHITESPACE = (
    "\t\n\v\f\r \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def trim(text: str) -> str:
    """JavaScript's `String.prototype.trim`."""
    return text.strip(WHITESPACE)


def utf16_key(text: str) -> bytes:
    """A sort key that orders strings as JavaScript's `<` does: by UTF-16 unit, not by code point."""
    return text.encode("utf-16-be", "surrogatepass")


def utf16_length(text: str) -> int:
    """JavaScript's `String.prototype.length`: an emoji counts twice."""
    return len(utf16_key(text)) // 2


def join_surrogates(text: str) -> str:
    """Turn each high and low surrogate that stand side by side into the one character JavaScript sees."""
    return utf16_key(text).decode("utf-16-be", "surrogatepass")


def is_storable(text: str) -> bool:
    """Whether PostgreSQL takes the text: it refuses U+0000 and surrogates."""
    return _UNSTORABLE.search(text) is None


def storable(text: str) -> str:
    """The text with U+FFFD in place of each U+0000 and lone surrogate."""
    return text if is_storable(text) else _UNSTORABLE.sub("\ufffd", join_surrogates(text))
