"""D-02, D-03: every order in which two workers, two webhooks, or one of each can meet."""

from collections.abc import Callable
from functools import partial

import httpx

from feynman_harness.api import Answer, Evidence, Gate, Lab, NotSupported, Operation, Racer, Work, clause

from ..faults import HEARTBEAT, Conversation
from ..outbox import FINISHED
from ..platform import ORDINARY, REFUND, Platform, member, types_of

Pair = tuple[Work, Work]


def _operation(lab: Lab, name: str, prepare: Callable[[Conversation], Work | Pair]) -> Operation:
    return Operation(name, lambda stack: prepare(Conversation(lab, stack)), ignore=HEARTBEAT)


@clause("CB-RACE-CLAIM", "CB-RACE-NO-WAIT")
def test_two_workers_claim(lab: Lab, race: Racer, platform: Platform, evidence: Evidence) -> None:
    no_wait: str | None = "CB-RACE-NO-WAIT"
    try:
        platform.require_claims()
    except NotSupported as reason:  # a wait would then be a write-back's, while duplicates still show
        evidence.record("CB-RACE-NO-WAIT", "not_checked", str(reason))
        no_wait = None

    def prepare(conversation: Conversation) -> Work:
        def check() -> None:
            sent = types_of(conversation.deliveries())
            assert sorted(sent) == sorted(ORDINARY), (
                f"Expected each of 4 events once, got {len(sent)} callbacks"
            )

        post = partial(conversation.platform.post, conversation.message())
        return Work(post, conversation.is_drained, {"CB-RACE-CLAIM": check})

    race.workers(_operation(lab, "the outbox claim", prepare), until_claimed=True, blocking=no_wait)


@clause("CB-RACE-DUPLICATE")
def test_one_message_twice(lab: Lab, race: Racer) -> None:
    def prepare(conversation: Conversation) -> Pair:
        message, statuses = conversation.message(REFUND), []

        def post() -> httpx.Response:
            statuses.append((answer := conversation.platform.post(message)).status_code)
            return answer

        def check() -> None:
            assert statuses == [200, 200], f"Expected 200 for both webhooks, got {statuses}"
            conversation.assert_one_handoff()

        return Work(post, conversation.is_drained, {"CB-RACE-DUPLICATE": check}), Work(post)

    race(_operation(lab, "one message twice", prepare))


@clause("CB-RACE-CONVERSATION")
def test_two_first_messages(lab: Lab, race: Racer) -> None:
    def prepare(conversation: Conversation) -> Pair:
        def check() -> None:
            turns = [row["turn_count"] for row in conversation.rows("conversation")]
            assert turns == [2], f"Expected one conversation with two turns, got {len(turns)} with {turns}"

        one, other = (partial(conversation.platform.post, conversation.message()) for _ in range(2))
        return Work(one, conversation.is_drained, {"CB-RACE-CONVERSATION": check}), Work(other)

    race(_operation(lab, "two first messages", prepare))


@clause("CB-RACE-HANDOVER")
def test_a_message_against_the_write_back_before_it(lab: Lab, race: Racer) -> None:
    def prepare(conversation: Conversation) -> Pair:
        platform, stack, gate = conversation.platform, conversation.stack, Gate()
        first, second = conversation.message(), conversation.message()
        platform.answer(first, Answer(gate=gate), event_type=ORDINARY[-1])
        sent = platform.send(first)
        [last] = stack.wait(lambda: platform.tries(sent, ORDINARY[-1]), "a message's last event")

        def finish() -> None:
            gate.open()
            stack.wait(lambda: platform.outbox.status(member(last, "event_id")) in FINISHED, "the write-back")

        def check() -> None:
            arrived = types_of(conversation.deliveries())
            assert arrived == ORDINARY * 2, f"Expected two messages' events in turn, got {arrived}"

        return Work(finish, conversation.is_drained, {"CB-RACE-HANDOVER": check}), Work(
            partial(platform.post, second)
        )

    operation = _operation(lab, "a message against a write-back", prepare)
    # The write-back is made by the loop that claims, so that loop cannot be held.
    race(operation, sides=("write-back", "webhook"), holds_background=False)
