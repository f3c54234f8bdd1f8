"""Noise excuses itself and nothing else. Each service takes a run, and a switch that plants a change."""

import string
from functools import partial

import jwt
import pytest

from feynman_harness.compare.observation import Observation
from tests.harness.shadow.scripted import inserts, shadow

HEX, BASE62 = "0123456789abcdef", string.ascii_letters + string.digits
SERVICES = {}


def service(where, kind="value"):
    return lambda function: SERVICES.setdefault(function.__name__, (function, (where, kind)))


@service("db.jobs.run_at")
def a_short_delay_is_dropped(run, changed):
    return inserts(jobs=[{"created_at": run.iso(), "run_at": run.iso(0.005 if changed else 0.5)}])


@service("response.body.createdAt")
def a_stored_time_is_answered_with_the_present(run, changed):
    run.memory.append(run.iso())
    return {"now": run.memory[-1], "createdAt": run.iso() if changed else run.memory[max(0, run.case - 1)]}


@service("response.body.expires")
def a_stored_expiry_is_computed_anew(run, changed):
    run.memory.append(run.iso(3600))
    return {"made": run.memory[-1], "expires": run.iso(3600) if changed else run.memory[0]}


@service("response.body.at")
def whole_seconds_are_three_too_late(run, changed):
    return {"at": int(run.time(3603 if changed else 3600))}


@service("response.body.at")
def milliseconds_are_a_second_too_early(run, changed):
    return {"at": int(1000 * run.time(-1 if changed else 0))}


@service("response.body.at", "format")
def a_time_loses_its_fraction(run, changed):
    return {"at": run.iso(timespec="seconds" if changed else "microseconds")}


@service("response.body.due")
def a_deadline_that_was_sent_is_a_second_off(run, changed):
    return {"due": f"2027-06-01T10:00:0{int(changed)}+00:00", "at": run.iso(timespec="seconds")}


@service("db.jobs.run_at")
def jitter_in_retries_excuses_no_other_row(run, changed):
    retry = {"sort": "retry", "run_at": run.iso(run.uniform(0, 60))}
    return inserts(jobs=[retry, {"sort": "reminder", "run_at": run.iso(20 if changed else 30)}])


def key_of(letter):
    return jwt.Key.load(letter * 64, "HS256")


def token(run, role="guest", life=3600, key="k"):
    now = int(run.time())
    return jwt.encode({"sub": "ann", "role": role, "iat": now, "exp": now + life}, key_of(key))


@service("response.body.token.claims.role")
def a_token_has_another_role(run, changed):
    return {"token": token(run, role="admin" if changed else "guest")}


@service("response.body.claims.exp")
def a_token_in_a_text_lives_longer(run, changed):
    return f"Use Bearer {token(run, life=3660 if changed else 3600)} from now on"


@service("response.body.signature")
def a_token_is_signed_with_another_key(run, changed):
    return jwt.encode({"sub": "ann"}, key_of("x" if changed else "k"))


@service("response.body.digest", "format")
def a_digest_of_the_second_is_cut_short(run, changed):
    return {"digest": f"{hash((int(run.time()), 1)) % 16**15:015x}"[: 9 if changed else 15] + "a"}


def usage(took, cents):
    return inserts(usage=[{"metric": "took", "value": took}, {"metric": "cents", "value": cents}])


@service("db.usage.value")
def an_amount_beside_durations_is_too_high(run, changed):
    return usage(round(run.uniform(10, 14), 3), (run.case + 1) * (500 if changed else 5))


@service("db.usage.value")
def one_amount_among_whole_durations_is_off_by_one(run, changed):
    return usage(run.randrange(3, 9), 5 + (changed and run.case == 7))


@service("db.usage.value")
def a_duration_is_in_another_unit(run, changed):
    return usage(round(run.uniform(10, 14), 3) / (1000 if changed else 1), 5)


@service("db.usage.value")
def one_of_two_varying_sorts_is_in_another_unit(run, changed):
    return usage(run.uniform(10, 14), run.uniform(10, 14) / (1000 if changed else 1))


@service("response.body.ttl")
def a_number_with_little_jitter_doubles(run, changed):
    return {"ttl": (7200 if changed else 3600) - run.randrange(3)}


@service("response.body")
def a_duration_in_a_text_is_in_another_unit(run, changed):
    return f"Done in {run.lognormvariate(2, 0.5) / (1000 if changed else 1):.4f}ms."


@service("response.body.stored")
def a_random_number_is_not_the_one_that_was_stored(run, changed):
    run.memory.append(run.randrange(10**7, 10**8))
    return {"drawn": run.memory[-1], "stored": run.randrange(10**7, 10**8) if changed else run.memory[0]}


@service("response.body.n")
def a_large_random_number_turns_negative(run, changed):
    return {"n": run.randrange(2**32) * (-1 if changed else 1)}


@service("response.body.token", "format")
def a_token_loses_its_letters(run, changed):
    return {"token": run.word(string.digits if changed else BASE62, 24)}


@service("response.body.id", "format")
def an_id_gains_capitals(run, changed):
    return {"id": run.word(HEX.upper() if changed else HEX, 12)}


@service("response.body.id", "format")
def an_id_is_a_character_shorter(run, changed):
    return {"id": run.word(HEX, 15 if changed else 16)}


@service("response.body.code", "format")
def a_code_of_digits_is_shorter(run, changed):
    return {"code": "1" + run.word(string.digits, 5 if changed else 7)}


@service("response.body.id", "format")
def an_id_has_another_prefix(run, changed):
    return {"id": ("INV" if changed else "ORD") + run.word(HEX, 12)}


def tickets(run, key, shown=("title", "priority")):
    run.memory = run.memory or [{"id": run.id(), "title": f"t{n}", "priority": n % 3} for n in range(12)]
    return [{name: ticket[name] for name in shown} for ticket in sorted(run.memory, key=key)]


@service("response.body", "order")
def a_sort_with_random_ties_is_reversed(run, changed):
    return tickets(run, lambda t: (t["priority"] * (-1 if changed else 1), t["id"]))


@service("response.body", "order")
def a_sort_by_a_hidden_key_is_dropped(run, changed):
    return tickets(run, lambda t: 0 if changed else (t["priority"], t["id"]), ["title"])


@service("response.body", "order")
def ties_are_no_longer_broken_by_id(run, changed):
    return tickets(run, lambda t: (t["priority"], 0 if changed else t["id"]), ["id", "title", "priority"])


@service("callbacks", "order")
def two_events_race_and_two_others_are_swapped(run, changed):
    types = [*run.sample("ab", 2), *("dc" if changed else "cd")]
    return Observation(200, callbacks=[{"type": name} for name in types])


@pytest.mark.parametrize("name", SERVICES)
def test_a_service_is_the_same_as_itself(name):
    old = partial(SERVICES[name][0], changed=False)

    assert [seed for seed in range(10) if shadow(old, old, seed=seed)] == []


@pytest.mark.parametrize("name", SERVICES)
def test_the_change_is_found(name):
    function, difference = SERVICES[name]

    for seed in range(3):
        assert difference in shadow(
            partial(function, changed=False), partial(function, changed=True), seed=seed
        )


def test_one_slow_request_is_no_difference():
    def took(run, spike=0):
        run.clock += spike / 1000 if run.case == 4 else 0
        return {"ms": run.uniform(1, 2) + (spike if run.case == 4 else 0)}

    assert shadow(took, partial(took, spike=70)) == set()


def test_faster_code_is_no_difference():
    assert shadow(lambda run: {"ms": run.uniform(8, 9)}, lambda run: {"ms": run.uniform(2, 3)}) == set()


def test_a_racing_word_may_be_what_an_old_run_said():
    def status(run):
        return {"status": run.choice(["queued", "running"])}

    assert shadow(status, status, cases=1, seed=1) == set()
    assert shadow(status, lambda _: {"status": "failed"}, cases=1) == {("response.body.status", "value")}
