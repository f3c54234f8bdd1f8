"""Texts taken apart, so that the id, time or number inside one can be judged by itself."""

import base64
import re
from typing import Any

from feynman_harness.values import HTTP_TIME, ISO_TIME, UUID, parse_json

NUMBER = r"[0-9]{1,30}(?:\.[0-9]{1,30})?"
# Things with punctuation inside, which must not be cut into words.
WHOLE = re.compile(
    "({})".format(
        "|".join(
            [
                UUID,
                re.sub(r"[(](?![?])", "(?:", ISO_TIME),
                HTTP_TIME,
                r"(?<![\w+/])[A-Za-z0-9+/]{20,}={1,2}(?!\w)",  # base64
                r"\$2[aby]\$\d\d\$[./A-Za-z0-9]{53}",  # bcrypt
                r"(?:127\.0\.0\.1|localhost):\d+",  # each side has ports of its own
                rf"(?<![\w.-]){NUMBER}(?=(?:[mnu]?s)\b)",  # a duration before its unit
                r"(?<![\w.-])[0-9]{1,30}\.[0-9]{1,30}(?![\w-]|\.\w)",
            ]
        )
    ),
    re.ASCII,
)
WORD = re.compile(r"([\w-]+)", re.ASCII)
PREFIX = re.compile(r"[A-Za-z0-9]{2,}[_-]")
SUFFIX = re.compile(r"[_-][A-Za-z0-9]{2,}$")
# `{"` in base64: a JWT, a signed cookie or a page's cursor.
ENCODED_JSON = re.compile(r"(?<![\w-])(eyJ[\w-]+={0,2}(?:\.[\w-]*){0,2})", re.ASCII)

is_number = re.compile(f"-?{NUMBER}").fullmatch


def differing_tokens(old: str, new: str) -> list[tuple[int, str, str]] | None:
    """The words and times that differ, by position. None if the text around them differs too."""
    old_parts, new_parts = _parts(old), _parts(new)
    if len(old_parts) != len(new_parts) or old_parts[::2] != new_parts[::2]:
        return None
    pairs = enumerate(zip(old_parts[1::2], new_parts[1::2], strict=True), start=1)
    return [(position, *_cores(a, b)) for position, (a, b) in pairs if a != b]


def decoded(token: str) -> dict[str, Any] | None:
    """A JWT's `header`, `claims` and `signature`. Other JSON in base64 has only the last two."""
    parts = token.split(".")
    objects = [_json_in(part) for part in parts[:2]]
    if objects[0] is None:
        return None
    if len(parts) == 3 and objects[1] is not None:
        return {"header": objects[0], "claims": objects[1], "signature": parts[2]}
    return {"claims": objects[0], "signature": ".".join(parts[1:])}


def _json_in(part: str) -> dict[str, Any] | None:
    try:
        value = parse_json(base64.urlsafe_b64decode(part + "==").decode())
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def _parts(text: str) -> list[str]:
    """Punctuation and tokens by turns."""
    parts: list[str] = []
    for index, piece in enumerate(WHOLE.split(text)):
        parts += [piece] if index % 2 else WORD.split(piece)
    return parts


def _cores(old: str, new: str) -> tuple[str, str]:
    """`ar_x1` and `ar_y2` hold the ids `x1` and `y2`, which may also stand alone elsewhere."""
    if WHOLE.fullmatch(old):
        return old, new
    while (match := PREFIX.match(old)) and new.startswith(match[0]) and match[0] not in (old, new):
        old, new = old[match.end() :], new[match.end() :]
    while (match := SUFFIX.search(old)) and new.endswith(match[0]) and match[0] not in (old, new):
        old, new = old[: match.start()], new[: -len(match[0])]
    return old, new
