"""The record of what a service asked of its upstreams."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import parse_qsl

MODEL, CALLBACKS = "model", "callbacks"
IDEMPOTENT_METHODS = ("GET", "HEAD", "PUT", "DELETE", "OPTIONS")
# In lower case, without `-` and `_`, and the surest first.
KEY_NAMES = [
    re.compile(r".*(idempoten(cy|ce|t)|dedup(e|lication)?)(key|token|id)|clienttoken"),
    re.compile(r".*eventid"),
    re.compile(r".*(webhook|message|delivery|notification)id|ceid"),
]


@dataclass
class OutboundCall:
    upstream: str
    """`model`, `callbacks`, or the name of one that the target file scripts."""
    method: str
    path: str
    headers: Mapping[str, str]
    """By lower-case name."""
    body: bytes
    accepted: bool = True
    """False if the upstream refused it, so that it counts as not made."""

    @property
    def idempotency_key(self) -> str | None:
        """What tells the upstream that this is a repeat: a header, or a top-level field of a JSON body or a form."""
        fields = [*self.headers.items(), *_fields(self.body).items()]
        named = {re.sub("[-_]", "", name.lower()): value for name, value in fields if value not in (None, "")}
        keys = (value for pattern in KEY_NAMES for name, value in named.items() if pattern.fullmatch(name))
        return next(map(str, keys), None)


def _fields(body: bytes) -> Mapping[str, object]:
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        return dict(parse_qsl(body.decode(errors="replace")))
    return document if isinstance(document, dict) else {}
