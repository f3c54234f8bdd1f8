import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from feynman_harness.api import Answer, CallbackSink, Gate, Reply, ScriptedModel
from feynman_harness.waiting import wait_for


@pytest.fixture(scope="module")
def http():
    with httpx.Client(trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def sink():
    with CallbackSink() as receiver:
        yield receiver


def question(text):
    return {"model": "m", "messages": [{"role": "user", "content": text}]}


def test_the_model_follows_the_newest_matching_script_and_repeats_its_last_reply(model, http):
    model.script("", Reply("default"))
    model.script("token-1", Reply(status=429, headers={"Retry-After": "1"}), Reply({"score": 1}))

    paths = ["/chat/completions", "/v1/chat/completions", "/chat/completions"]
    limited, *answers = [http.post(model.url + path, json=question("a token-1")) for path in paths]
    answers.append(http.post(model.url + paths[0], json=question("other")))

    assert (limited.status_code, limited.headers["retry-after"]) == (429, "1")
    contents = [answer.json()["choices"][0]["message"]["content"] for answer in answers]
    assert contents == ['{"score": 1}', '{"score": 1}', "default"]
    assert [call.path for call in model.calls("token-1")] == paths


def test_the_model_refuses_a_call_that_nothing_scripts(model, http):
    assert http.post(f"{model.url}/chat/completions", json=question("?")).status_code == 400
    assert len(model.calls()) == 1


def test_the_model_keeps_a_held_call_alive_and_sees_the_caller_leave(model, http):
    model.script("", Reply("late", blank_lines=1, gate=Gate()))

    with http.stream("POST", f"{model.url}/chat/completions", json=question("?")) as response:
        chunks = response.iter_bytes()
        assert set(next(chunks) + next(chunks)) == set(b"\n")

    assert not wait_for(lambda: model.calls(lambda call: call.aborted), "the abort")[0].answered


def test_the_sink_records_before_it_replies_and_never_sorts(sink, http):
    with ThreadPoolExecutor() as pool, Gate() as gate:
        sink.script('"n": 9', Answer(gate=gate))
        sink.script('"n": 2', Answer(302, {"Location": "/elsewhere"}), Answer())
        stalled = pool.submit(http.post, sink.url, content=json.dumps({"n": 9}))
        wait_for(sink.deliveries, "the stalled delivery")
        statuses = [http.post(sink.url, content=json.dumps({"n": n})).status_code for n in (2, 2, 1)]
        assert not stalled.done()

    assert [stalled.result().status_code, *statuses] == [200, 302, 200, 200]
    assert [delivery.json["n"] for delivery in sink.deliveries()] == [9, 2, 2, 1]
