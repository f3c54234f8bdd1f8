"""What many checks rest on. A service that lacks one of these fails its clause, and the rest are not checked."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from feynman_harness.api import Stack

ACCEPTS = "CB-WEBHOOK-ACK"
DELIVERS = "CB-EVENT-PAYLOADS"
CLAIMS = "CB-CLAIM-STATUS"
KEEPS_ORDER = "CB-ORDER-FLOW"
WAITS_FOR_RETRIES = "CB-ORDER-RETRIES"


@dataclass
class Known:
    """What earlier checks saw of one running service, so that no later one waits to see it again."""

    accepts: bool = False
    claims: bool = False
    silence: str = ""
    """Set once a whole patience has passed with no callback at all."""


_KNOWN: WeakKeyDictionary[Stack, Known] = WeakKeyDictionary()


def known_of(stack: Stack) -> Known:
    return _KNOWN.setdefault(stack, Known())
