"""Refuses absurdly nested JSON before a parser recurses into it."""

import re

from starlette.exceptions import HTTPException

MAX_DEPTH = 32

_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)


def check_nesting(body: bytes) -> None:
    if body.count(b"[") + body.count(b"{") <= MAX_DEPTH:
        return
    depth, field = 0, b"body"
    for match in _STRING_OR_BRACKET.finditer(body):
        token = match[0]
        if token in b"[{":
            depth += 1
        elif token in b"]}":
            depth -= 1
        elif depth == 1:
            field = token[:64].strip(b'"')
        if depth > MAX_DEPTH:
            raise HTTPException(
                400, f"{field.decode(errors='replace')}: nested deeper than {MAX_DEPTH} levels"
            )
