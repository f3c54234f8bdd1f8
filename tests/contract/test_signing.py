import time

import pytest

from feynman_contracts.callbacks.signing import SIGNATURE, TIMESTAMP, signature_flaw
from feynman_harness.api import Delivery, sign


def test_the_signature_agrees_with_the_protocols_worked_example():
    body = '{"message_id":"m-1","channel":"sub2api","open_id":"u-1","content":"我要退款"}'.encode()

    assert sign("example-secret", "1778000000", body) == (
        "d27572572e201013d8e14356d6ddc84684b4c71768bad8f8f0d0c943aee5da36"
    )


@pytest.mark.parametrize(
    ("secret", "age", "flaw"),
    [("secret", 0, "None"), ("other", 0, SIGNATURE), ("secret", 999, TIMESTAMP), ("secret", 0.5, TIMESTAMP)],
)
def test_a_flaw_names_its_header(secret, age, flaw):
    timestamp = str(int(time.time()) - age)
    headers = {TIMESTAMP: timestamp, SIGNATURE: sign(secret, timestamp, b"{}")}

    delivery = Delivery("POST", "/", headers, b"{}", time.monotonic())

    assert str(signature_flaw(delivery, "secret")).startswith(flaw)
