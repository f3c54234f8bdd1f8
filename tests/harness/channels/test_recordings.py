from pathlib import Path

import httpx
import pytest

from feynman_harness.api import Reply, ScriptedModel
from feynman_harness.checks.shadow.replies import Player, Recorder, SavedReplies
from feynman_harness.scenario.case import Case

CASE = Case("line 1", "POST", "/essays", body=b"{}")


def ask(model, route, **body):
    return httpx.post(model.url + route, json={"model": "m", **body}, trust_env=False)


def test_a_recording_of_the_first_release_answers_each_prompt_with_its_own_reply():
    first = [{"role": "user", "content": "first"}]
    second = [
        {"role": "assistant", "content": None},
        {"role": "user", "content": [{"type": "text", "text": "second"}]},
    ]
    recording = SavedReplies(Path(__file__).parent / "stored/replies-0.1.0.jsonl")
    with ScriptedModel() as model:
        Player(model, [], True).cue(CASE, recording.next(CASE))

        answers = [ask(model, "/chat/completions", messages=prompt).json() for prompt in (second, first)]

    assert [answer["choices"][0]["message"]["content"] for answer in answers] == ["two", "one"]


@pytest.mark.parametrize(
    ("route", "header"), [("/v1/messages", "x-api-key"), ("/v1/responses", "authorization")]
)
def test_a_stream_is_recorded_from_its_own_route_and_played_back(tmp_path, monkeypatch, route, header):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    path, question = tmp_path / "replies.jsonl", {"stream": True, "input": "?", "messages": []}
    with ScriptedModel() as provider, ScriptedModel() as model, path.open("w") as file:
        provider.script("", Reply("An answer"))
        recorder = Recorder(model, f"{provider.url}/v1", "the-key", file)
        live = ask(model, route, **question)
        recorder.write(CASE)
    with ScriptedModel() as model:
        Player(model, [], True).cue(CASE, SavedReplies(path).next(CASE))
        played = ask(model, route, **question)

    (call,) = provider.calls()
    assert (call.path, call.headers[header].endswith("the-key")) == (route, True)
    assert (played.text, played.headers["content-type"]) == (live.text, "text/event-stream")
