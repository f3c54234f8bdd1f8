"""The scripted model, read by the providers' own clients."""

import json
import math

import pytest

from feynman_harness.api import Reply, ScriptedModel, ToolCall
from feynman_harness.channels.step import Action, Fault

TEXT = "Two lines,\nand 汉字 in them."
WEATHER = ToolCall("weather", {"city": "Zürich"})
QUESTION = [{"role": "user", "content": [{"type": "text", "text": 'It\'s a "question"'}]}]


def openai_client(model):
    import openai  # a second's work, which every process that only collects tests would pay

    return openai.OpenAI(base_url=f"{model.url}/v1", api_key="none", max_retries=0)


def chat(model, heard):
    completions = openai_client(model).chat.completions
    if heard is None:
        answer = completions.create(model="m", messages=QUESTION)
    else:
        with completions.stream(
            model="m", messages=QUESTION, stream_options={"include_usage": True}
        ) as events:
            heard.extend(event.delta for event in events if event.type == "content.delta")
            answer = events.get_final_completion()
    message = answer.choices[0].message
    calls = [(call.function.name, json.loads(call.function.arguments)) for call in message.tool_calls or ()]
    return message.content, calls, answer.usage.completion_tokens


def responses(model, heard):
    api = openai_client(model).responses
    if heard is None:
        answer = api.create(model="m", input=QUESTION)
    else:
        with api.stream(model="m", input=QUESTION) as events:
            heard.extend(event.delta for event in events if event.type == "response.output_text.delta")
            answer = events.get_final_response()
    calls = [
        (item.name, json.loads(item.arguments)) for item in answer.output if item.type == "function_call"
    ]
    return answer.output_text, calls, answer.usage.output_tokens


def messages(model, heard):
    import anthropic

    api = anthropic.Anthropic(base_url=model.url, api_key="none", max_retries=0).messages
    if heard is None:
        answer = api.create(model="m", max_tokens=99, messages=QUESTION)
    else:
        with api.stream(model="m", max_tokens=99, messages=QUESTION) as events:
            heard.extend(events.text_stream)
            answer = events.get_final_message()
    calls = [(block.name, block.input) for block in answer.content if block.type == "tool_use"]
    return answer.content[0].text, calls, answer.usage.output_tokens


pytestmark = pytest.mark.xdist_group("model-clients")
every_api = pytest.mark.parametrize("ask", [chat, responses, messages])


@pytest.fixture
def model(gate, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ScriptedModel() as scripted:
        scripted.install(gate)
        yield scripted


@every_api
@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize("tools", [[], [WEATHER, ToolCall("clock")]], ids=["text", "tools"])
def test_a_client_reads_what_was_scripted(model, gate, ask, is_streamed, tools):
    model.script('It\'s a "question"', Reply(TEXT, tool_calls=tools))
    heard = [] if is_streamed else None

    assert ask(model, heard) == (TEXT, [(tool.name, tool.arguments) for tool in tools], 80)

    assert not is_streamed or (len(heard) > 1 and "".join(heard) == TEXT)
    assert (Fault.CUT_STREAM in gate.steps[0].faults) == is_streamed


@every_api
def test_a_stream_is_cut_in_the_middle_of_the_text(model, gate, ask):
    model.script("", Reply(TEXT))
    gate.on(lambda _: True, Action.CUT_STREAM)
    heard = []

    with pytest.raises(Exception, match=r"incomplete chunked read|Connection error"):
        ask(model, heard)

    assert 0 < len("".join(heard)) < len(TEXT)


@every_api
@pytest.mark.parametrize(
    ("action", "error"), [(Action.THROTTLE, "RateLimitError"), (Action.FAIL, "InternalServerError")]
)
def test_a_refusal_is_one_that_the_client_knows(model, gate, ask, action, error):
    gate.on(lambda _: True, action, moment="before")

    with pytest.raises(Exception, match="injected") as raised:
        ask(model, None)

    assert raised.typename == error


def test_an_agents_loop_ends(model):
    model.script_by_prompt("", Reply("It rains."))
    model.script_by_prompt("question", Reply(tool_calls=[WEATHER]))
    create = openai_client(model).chat.completions.create

    first = create(model="m", messages=QUESTION).choices[0]
    result = {"role": "tool", "tool_call_id": first.message.tool_calls[0].id, "content": "rain"}
    second = create(model="m", messages=[*QUESTION, first.message, result]).choices[0]

    assert (first.finish_reason, second.message.content) == ("tool_calls", "It rains.")


def test_embeddings_follow_from_the_text(model):
    create = openai_client(model).embeddings.create

    cat, kitten, tax = (
        e.embedding for e in create(model="m", input=["a black cat", "a small cat", "tax"]).data
    )

    assert len(cat) == 1536
    assert math.dist(cat, kitten) < math.dist(cat, tax)
    assert create(model="m", input="a black cat", encoding_format="float").data[0].embedding == cat
    assert len(create(model="m", input=[1, 2, 3], dimensions=8).data[0].embedding) == 8


def test_a_route_that_it_does_not_know_is_named(model):
    with pytest.raises(Exception, match="404"):
        openai_client(model).moderations.create(input="text")

    assert model.gaps == [
        "The upstream 'model' has no reply for POST /v1/moderations. Add a reply under [[upstreams.model.replies]]."
    ]
