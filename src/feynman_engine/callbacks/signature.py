"""One signature scheme for both directions: HMAC-SHA256 over the timestamp, a dot and the exact body."""

import hmac
import re
import time

from feynman_engine.callbacks.refusals import Reason, Refusal

_INTEGER = re.compile(r"[+-]?[0-9]{1,64}")


def sign(secret: str, timestamp: str, body: bytes) -> str:
    return hmac.digest(secret.encode(), timestamp.encode() + b"." + body, "sha256").hex()


def check_headers(timestamp: str, signature: str, max_skew: int) -> None:
    """What can be refused before the body is read."""
    if not timestamp or not signature:
        raise Refusal(Reason.UNSIGNED)
    if not _INTEGER.fullmatch(timestamp) or not -(2**63) <= int(timestamp) < 2**63:
        raise Refusal(Reason.BAD_TIMESTAMP)
    if abs(time.time() - int(timestamp)) > max_skew:
        raise Refusal(Reason.STALE)


def verify(secret: str, timestamp: str, signature: str, body: bytes) -> None:
    if not hmac.compare_digest(sign(secret, timestamp, body).encode(), signature.encode().lower()):
        raise Refusal(Reason.BAD_SIGNATURE)
