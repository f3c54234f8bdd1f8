"""D-02, D-03: a fault at every write from the webhook to its last callback."""

from functools import partial

import pytest

from feynman_harness.api import Lab, Operation, Stack, Sweeper, Work, clause

from ..faults import HEARTBEAT, Conversation, age_timers
from ..platform import REFUND

# Each fault waits for a poll, so the sweep is shared out evenly between processes.
SHARES = ["kill", "error", "cut-before", "cut-after,lost-ack"]
STORED_SHARES = ["error,lost-ack", "cut-before,cut-after"]
"""Those that findings in reports of 0.1.0 name."""


@clause("CB-CRASH-HEALS", "CB-CRASH-DELIVERS", "CB-CRASH-ATOMIC")
@pytest.mark.parametrize(
    "faults", [*SHARES, *(pytest.param(share, marks=pytest.mark.retired) for share in STORED_SHARES)]
)
def test_a_webhook_survives_a_fault_at_any_write(lab: Lab, sweep: Sweeper, faults: str) -> None:
    def prepare(stack: Stack) -> Work:
        conversation = Conversation(lab, stack)
        checks = {
            "CB-CRASH-HEALS": conversation.assert_one_handoff,
            "CB-CRASH-DELIVERS": conversation.assert_all_arrive_in_order,
        }
        return Work(
            partial(conversation.platform.post, conversation.message(REFUND)), conversation.is_drained, checks
        )

    webhook = Operation("webhook", prepare, hurry=partial(age_timers, lab), ignore=HEARTBEAT)
    # One loop delivers the six events, so their kills cannot share a restart. The first leaves most undone.
    sweep(webhook, faults=faults.split(","), first_times_only=faults == "kill")
