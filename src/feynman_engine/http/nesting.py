"""Refuses JSON of an absurd shape before a parser recurses into it, or fills the memory with it."""

import re

from starlette.exceptions import HTTPException

MAX_DEPTH = 32
MAX_TOKENS = 1024 * 1024

_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[\]{},]', re.DOTALL)


def check_nesting(body: bytes) -> None:
    if body.count(b"[") + body.count(b"{") <= MAX_DEPTH and body.count(b",") <= MAX_TOKENS:
        return
    depth, field = 0, b"body"
    for count, match in enumerate(_TOKEN.finditer(body), 1):
        if count > MAX_TOKENS:
            raise HTTPException(400, f"body: more than {MAX_TOKENS} strings, brackets and commas")
        token = match[0]
        if token in b"[{":
            depth += 1
        elif token in b"]}":
            depth -= 1
        elif depth == 1 and token != b",":
            field = token[:64].strip(b'"')
        if depth > MAX_DEPTH:
            raise HTTPException(
                400, f"{field.decode(errors='replace')}: nested deeper than {MAX_DEPTH} levels"
            )
