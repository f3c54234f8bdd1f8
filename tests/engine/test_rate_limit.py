import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.exceptions import HTTPException
from structlog.testing import capture_logs

from feynman_engine.http.rate_limit import LocalWindow, RateLimit
from feynman_harness.channels.http.model import Reply
from feynman_harness.loop import run
from feynman_harness.ports import reserved_port
from tests.engine.service import SUBMIT, Learner, explanation


@settings(derandomize=True, database=None, deadline=None)
@given(st.integers(1, 4), st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 7)), max_size=40))
def test_no_window_holds_more_than_the_limit_and_idle_keys_are_forgotten(amount, hits):
    window, allowed, now = LocalWindow(amount, 10), [], 0
    for key, pause in hits:
        now += pause
        recent = [time for who, time in allowed if who == key and time > now - 10]

        wait = window.hit(key, now)

        assert wait == (None if len(recent) < amount else recent[0] + 10 - now)
        if wait is None:
            allowed.append((key, now))
        assert set(window.hits) == {who for who, time in allowed if time > now - 10}


def test_a_user_past_the_limit_is_told_when_to_return_and_nobody_else_is_held(engines):
    with engines.launch(env={"FEYNMAN_RATE_LIMIT": "2/hour"}) as service:
        learner = Learner(service)
        failed = learner.submit(Reply(status=401))
        learner.submit()
        learner.wait_until(failed, "failed")

        refusals = [learner.post(SUBMIT, explanation()), learner.post(f"/api/ai-analysis/{failed}/retry")]

        for refusal in refusals:
            assert (refusal.status_code, refusal.json()["error"]) == (429, "Too Many Requests")
            assert 3000 < int(refusal.headers["Retry-After"]) <= 3600
        assert len(learner.get("/api/ai-analysis").json()["items"]) == 2
        assert learner.job(failed)["status"] == "failed"
        assert Learner(service).post(SUBMIT, explanation()).status_code == 201


@pytest.mark.redis
def test_processes_share_the_limit_through_redis(engines):
    with engines.launch("redis", env={"FEYNMAN_RATE_LIMIT": "3/hour"}, roles=["api", "api"]) as service:
        ports = [process.port for process in service.processes]
        service.wait_until_ready(ports[1])
        learner = Learner(service)

        answers = [learner.post(f"http://127.0.0.1:{port}{SUBMIT}", explanation()) for port in ports * 3]

        assert [answer.status_code for answer in answers] == [201, 201, 201, 429, 429, 429]
        assert 3000 < int(answers[-1].headers["Retry-After"]) <= 3600


def test_without_its_redis_a_process_counts_by_itself():
    with reserved_port() as nobody, capture_logs() as logs:
        limit = RateLimit("test", "1/hour", f"redis://127.0.0.1:{nobody}")
        run(limit.spend("u1"))

        with pytest.raises(HTTPException, match="429"):
            run(limit.spend("u1"))
    assert logs[0]["event"] == "rate_limit_not_shared"
