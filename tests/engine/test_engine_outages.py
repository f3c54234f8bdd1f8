"""Work that has been accepted outlasts an outage of the provider, the queue or a worker."""

from uuid import uuid4

import pytest

from feynman_harness.channels.http.model import Reply
from feynman_harness.channels.http.server import Gate
from feynman_harness.ports import is_listening, reserved_port
from tests.engine.service import CARDS, EVALUATION, SUBMIT, Learner, explanation

CARD_EVENT = "select status, attempt_count from outbox_event where event_type ~ 'completed'"


def submit_with_cards(service, *replies):
    """Returns the text by which its calls for cards are found."""
    summary = uuid4().hex
    service.model.script(summary, *replies)
    Learner(service).submit(Reply({**EVALUATION, "summary": summary}))
    return summary


def wait_for_cards(service, count):
    service.wait(lambda: service.db.value("select count(*) from review_card") == count, "the cards")


def test_cards_outlast_an_outage_and_those_given_up_on_can_be_asked_for_again(engines):
    with engines.launch(env={"LLM_MAX_RETRIES": "0", "JOB_BACKOFF_SECONDS": "0.001"}) as service:
        submit_with_cards(service, *[Reply(status=503)] * 6, Reply(status=402), Reply(CARDS))
        given_up = [{"status": "dead_letter", "attempt_count": 7}]
        service.wait(lambda: service.db.rows(CARD_EVENT) == given_up, "the refusal")

        assert service.run("{python} -m feynman_engine retry-cards").endswith(": 1\n")

        wait_for_cards(service, 2)


def test_cards_wait_as_asked_and_survive_one_invalid_answer_after_an_outage(engines):
    busy = Reply(status=429, headers={"Retry-After": "600"})
    with engines.launch(env={"LLM_MAX_RETRIES": "0"}) as service:
        submit_with_cards(service, *[Reply(status=503)] * 3, Reply("{}"), busy)

        wait = "select next_attempt_at - updated_at from outbox_event where last_error ~ 'model_outage'"
        [row] = service.wait(lambda: service.db.rows(wait), "the cards to be put off")

        assert [each.total_seconds() for each in row.values()] == [pytest.approx(600, abs=30)]


def test_cards_that_a_dead_worker_held_are_asked_for_together(engines):
    with engines.launch() as service, Gate() as first, Gate() as second:
        replies = Reply(CARDS, gate=first), Reply(CARDS, gate=second)
        texts = [submit_with_cards(service, *replies) for _ in range(3)]
        service.wait(lambda: all(map(service.model.calls, texts)), "three calls for cards")
        service.processes[0].kill()
        service.db.execute("update outbox_event set updated_at = now() - interval '1 day'")

        service.restart(service.processes[0])

        service.wait(lambda: [len(service.model.calls(text)) for text in texts] == [2] * 3, "all three again")


def test_the_second_attempt_goes_to_the_fallback_when_the_preferred_model_stalls(engines):
    env = {"LLM_DEADLINE_SECONDS": "2", "LLM_FALLBACK_PRIMARY_MODEL": "spare"}
    with engines.launch(env=env) as service, Gate() as gate:
        learner = Learner(service)
        job_id, stalled = learner.submit_held(gate, Reply(EVALUATION))

        learner.wait_until(job_id, "succeeded")

        assert [call.model for call in service.model.calls(stalled.text)] == [stalled.model, "spare"]
        assert stalled.model != "spare"


def test_a_legacy_job_that_will_run_is_acknowledged_although_the_queue_is_gone(engines):
    with reserved_port() as nobody:
        env = {"QUEUE_URL": f"redis://127.0.0.1:{nobody}", "FEYNMAN_ENGINE_MODE": "legacy"}
        with engines.launch(env=env, roles=[]) as service:
            service.start("api", main_port=True)
            service.wait(lambda: is_listening(service.port), "the API")
            learner = Learner(service)

            learner.submit(submissionId="one")

            assert learner.post(SUBMIT, explanation(submissionId="one")).status_code == 409
            assert service.db.value("select count(*) from ai_job") == 1
