"""The record of what a service asked of its upstreams."""

from collections.abc import Mapping
from dataclasses import dataclass

MODEL, CALLBACKS = "model", "callbacks"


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
