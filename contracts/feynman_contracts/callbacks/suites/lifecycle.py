"""Workers that are killed, and workers that are asked to stop."""

import re
import signal
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import httpx
import pytest

from feynman_harness.api import (
    Answer,
    Delivery,
    Gate,
    Lab,
    ServiceProcess,
    Stack,
    WaitTimeout,
    clause,
    wait_for,
)

from ..platform import FIRST_EVENT, ORDINARY, Platform, member, new_message, types_of
from ..senders import kill, wait_for_disconnection

BYSTANDERS = 3
NOTICE_SECONDS = 5
CLOSED_DATABASE = re.compile(
    r"(database|pool|connection|client|conn)( is| was| has been| already)* closed|pool after calling end",
    re.IGNORECASE,
)


@clause("CB-CLAIM-RECLAIMED")
def test_an_event_whose_worker_dies_between_claim_and_send_is_delivered(lab: Lab) -> None:
    with lab.launch() as stack:
        platform = Platform(lab, stack)
        platform.require_claims()
        with platform.outbox.holding_claims() as is_claiming:
            sent = platform.send()
            stack.wait(lambda: is_claiming() or platform.deliveries(sent), "a claim")
            assert not platform.deliveries(sent), "An event was sent before any claim of it had committed"
            victims = kill(stack)
        wait_for_disconnection(stack)
        assert platform.outbox.expire_claims(), "The killed worker's claim was not committed"
        stack.restart(*victims)

        assert sorted(types_of(platform.settle(sent))) == sorted(ORDINARY)


@clause("CB-CLAIM-POISON")
def test_an_event_that_kills_its_worker_is_dead_lettered_alone(lab: Lab) -> None:
    with lab.launch() as stack, Gate() as never:
        platform = Platform(lab, stack)
        outbox, max_tries = platform.outbox, platform.require_tries(3)
        platform.require_claims()
        poison, *bystanders = everyone = platform.park(1 + BYSTANDERS)
        sessions = [each.session_id for each in everyone]
        gates: list[Gate] = []

        def hold(_: Delivery) -> Answer:
            gates.append(Gate())
            return Answer(gate=gates[-1])

        def poison_is_claimed_or_dead() -> bool:
            """A bystander is answered only while the poison is not claimed: together they die together."""
            arrived = list(gates)
            outbox.hurry(sessions)
            if outbox.has_live_claim(poison.event_id) or outbox.status(poison.event_id) == "dead_letter":
                return True
            assert not _is_open(platform.tries(poison)[-1]) or outbox.has_live_claim(poison.event_id), (
                "An event is being sent without a claim"
            )
            for gate in arrived:
                gate.open()
            return False

        stack.sink.script(FIRST_EVENT, hold)
        platform.answer(poison.message, Answer(gate=never))
        deaths = 0
        while (
            stack.wait(poison_is_claimed_or_dead, "a claim")
            and outbox.status(poison.event_id) != "dead_letter"
        ):
            deaths += 1
            assert deaths <= max_tries, f"It has killed {max_tries} workers, and is claimed again"
            victims = kill(stack)
            wait_for_disconnection(stack)
            outbox.expire_claims()
            stack.restart(*victims)

        stack.sink.script("", Answer())
        for gate in gates:
            gate.open()
        platform.settle(*everyone)
        lost = [each for each in bystanders if outbox.status(each.event_id) == "dead_letter"]
        assert not lost, (
            f"{len(lost)} innocent events were dead-lettered with the one that killed the workers"
        )
        assert set(types_of(platform.deliveries(poison))) == set(ORDINARY)


@dataclass(frozen=True)
class Stopped:
    platform: Platform
    processes: list[ServiceProcess]
    in_flight: Delivery
    last_words: str


@pytest.fixture(scope="module")
def stopped(lab: Lab) -> Iterator[Stopped]:
    """A service that got SIGTERM in mid-delivery, and whose receiver answered only after that."""
    with lab.launch() as stack:
        platform, processes, message = Platform(lab, stack), stack.running, new_message()
        with Gate() as gate:
            platform.answer(message, Answer(gate=gate))
            in_flight = platform.wait_for_try(platform.send(message))
            said = [len(process.log()) for process in processes]
            for process in processes:
                process.told_to_end = True
                process.send_signal(signal.SIGTERM)
            with suppress(WaitTimeout):  # a service may stay ready until its workers are done
                wait_for(lambda: not _is_ready(stack), "it to stop serving", NOTICE_SECONDS)
        with suppress(WaitTimeout):
            stack.wait(lambda: not stack.running, "it to exit")
        last_words = "".join(process.log()[start:] for process, start in zip(processes, said, strict=True))
        yield Stopped(platform, processes, in_flight, last_words)


@clause("CB-STOP-CLEAN")
@pytest.mark.xdist_group("callback-stop")
def test_a_service_stops_without_using_a_closed_database(stopped: Stopped) -> None:
    for process in stopped.processes:
        assert process.exit_status in (0, -signal.SIGTERM, 128 + signal.SIGTERM), process.describe()
    assert [line for line in stopped.last_words.splitlines() if CLOSED_DATABASE.search(line)] == []


@clause("CB-STOP-DRAINS")
@pytest.mark.xdist_group("callback-stop")
def test_a_stopping_worker_finishes_what_it_is_sending(stopped: Stopped) -> None:
    status = stopped.platform.outbox.status(member(stopped.in_flight, "event_id"))
    assert status == "delivered", f"The event that was being sent at SIGTERM is left '{status}'"
    assert not stopped.platform.stack.db.exists("select from callback_event where status = 'claiming'")


def _is_open(delivery: Delivery) -> bool:
    return not (delivery.answered or delivery.aborted)


def _is_ready(stack: Stack) -> bool:
    try:
        return stack.http.request(*stack.service.ready.split()).is_success
    except httpx.TransportError:
        return False
