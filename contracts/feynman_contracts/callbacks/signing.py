"""The protocol's signature, which is the same for webhooks and callbacks."""

import time

from feynman_harness.api import Delivery, sign

TIMESTAMP, SIGNATURE = "X-CS-Timestamp", "X-CS-Signature"
MAX_SKEW_SECONDS = 300


def signature_flaw(delivery: Delivery, secret: str) -> str | None:
    """Says why a platform would refuse the callback's signature, or returns None."""
    timestamp = delivery.headers.get(TIMESTAMP, "")
    if not timestamp.isdecimal():
        return f"{TIMESTAMP} is {timestamp!r}, not whole seconds"
    arrived = time.time() - (time.monotonic() - delivery.arrived_at)
    if (skew := abs(arrived - float(timestamp))) > MAX_SKEW_SECONDS:
        return f"{TIMESTAMP} is {skew:.0f} s from the time of arrival"
    if delivery.headers.get(SIGNATURE) != sign(secret, timestamp, delivery.body):
        return f"{SIGNATURE} is not the HMAC of the timestamp and body under the callback secret"
    return None
