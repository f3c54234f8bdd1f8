"""The gateway's reading of each kind of reply, against respx. Sockets are in test_gateway_sockets.py."""

import asyncio
import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from email.utils import format_datetime

import httpx
import pytest
import respx
from pydantic import ValidationError

from feynman_engine.evaluation.output import InvalidOutput
from feynman_engine.evaluation.validation import validate_evaluation
from feynman_engine.llm.errors import ModelError, ModelOutage
from feynman_engine.llm.gateway import PROBE, Gateway
from tests.engine.llm_support import KEY, PROMPT, ask, completion, llm_settings
from tests.engine.vectors import PACK, each_vector

FALLBACK = {"llm_fallback_base_url": "http://fallback.invalid/v1/", "llm_fallback_api_key": "sk-second"}


class Provider:
    """Answers with the given replies in turn, and with the last one from then on. It answers every probe."""

    def __init__(self, *replies):
        self.replies, self.usage, self.router = list(replies), [], respx.Router()
        self.router.post(path__regex="/chat/completions$").mock(side_effect=self._reply)

    def _reply(self, request):
        if json.loads(request.content)["messages"][0]["content"] == PROBE.system:
            return httpx.Response(200, json=completion("{}"))
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        reply = reply() if callable(reply) else reply
        if isinstance(reply, Exception):
            raise reply
        return httpx.Response(200, content=json.dumps(reply)) if isinstance(reply, dict) else reply

    @property
    def requests(self):
        return [call.request for call in self.router.calls]

    async def record(self, usage):
        self.usage.append(usage)

    def generate(self, tier="primary", **settings):
        async def run():
            transport = httpx.MockTransport(self.router.async_handler)
            async with Gateway(llm_settings(**settings), self.record, transport) as gateway:
                return await ask(gateway, tier)

        return asyncio.run(run())


@pytest.fixture
def pauses(monkeypatch):
    taken = []

    async def sleep(seconds):
        taken.append(seconds)

    monkeypatch.setattr(asyncio, "sleep", sleep)
    return taken


@each_vector(PACK / "model-replies.jsonl")
def test_model_reply_vector(case):
    provider = Provider(completion(case["content"], case["finish_reason"]))
    if case["expect"] == "accept":
        assert validate_evaluation(provider.generate())["score"] == case["score"]
    else:
        with pytest.raises((ModelError, InvalidOutput)):
            validate_evaluation(provider.generate())


@pytest.mark.parametrize(("tier", "model"), [("primary", "deepseek-v4-pro"), ("cheap", "deepseek-flash")])
def test_the_request(tier, model):
    provider = Provider(completion("answer"))
    assert provider.generate(tier, llm_thinking="disabled") == "answer"
    [request] = provider.requests
    assert request.url == "http://model.invalid/chat/completions"
    assert request.headers["Authorization"] == f"Bearer {KEY}"
    assert json.loads(request.content) == {
        "model": model,
        "messages": [{"role": "system", "content": PROMPT.system}, {"role": "user", "content": PROMPT.user}],
        "response_format": {"type": "json_object"},
        "stream": False,
        "max_tokens": 16384,
        "thinking": {"type": "disabled"},
    }


RETRIED = {
    **{f"http {status}": httpx.Response(status, text="<html>") for status in (408, 429, 500, 503, 529)},
    **{f"finish {why}": completion("{}", why) for why in ("tool_calls", "aborted", "new", None, [])},
    **{f"content {content!r}": completion(content) for content in (None, "", " \u3000\n", 7)},
    "blank lines": httpx.Response(200, text="\n\n\n"),
    "deep nesting": httpx.Response(200, text="[" * 100_000),
    "error in a 200": {"error": {"message": "busy"}},
    "no choice": {"choices": []},
    "refused connection": httpx.ConnectError("refused"),
}


@pytest.mark.parametrize("first", RETRIED.values(), ids=RETRIED)
def test_a_passing_failure_is_retried_and_both_calls_are_recorded(first):
    provider = Provider(first, completion("answer"))
    assert provider.generate() == "answer"
    assert [usage.outcome == "ok" for usage in provider.usage] == [False, True]


@pytest.mark.parametrize("status", [307, 400, 401, 402, 404, 422, "content_filter"])
def test_a_final_failure_is_not_retried_and_repeats_nothing_that_the_provider_said(status):
    echo = {"error": {"message": f"bad key {KEY}"}}
    provider = Provider(
        completion(KEY, status) if status == "content_filter" else httpx.Response(status, json=echo)
    )
    with pytest.raises(ModelError) as raised:
        provider.generate(**FALLBACK)
    assert not raised.value.retryable
    assert len(provider.requests) == len(provider.usage) == 1
    assert KEY not in f"{raised.value} {provider.usage}"


def test_an_answer_that_is_cut_off_is_paid_for_once_in_an_attempt():
    provider = Provider(completion("{", "length"), completion("answer"))
    with pytest.raises(ModelError, match="LLM_MAX_TOKENS") as raised:
        provider.generate()
    assert (raised.value.retryable, len(provider.requests)) == (True, 1)


def test_three_retries_back_off_with_jitter(pauses):
    for _ in range(2):
        provider = Provider(httpx.Response(503))
        with pytest.raises(ModelError, match="HTTP 503") as raised:
            provider.generate(llm_backoff_seconds=1)
        assert raised.value.retryable
        assert [usage.http_status for usage in provider.usage] == [503, 503, 503, 200, 503]
        assert (provider.usage[3].feature, provider.usage[3].job_id) == ("provider-probe", None)
    assert all(top / 2 <= pause <= top for pause, top in zip(pauses, [1, 2, 4] * 2, strict=True))
    assert pauses[:3] != pauses[3:]


def in_an_hour():
    return format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("7", 7), ("30", 30), ("-1", 0), ("nan", 0), ("soon", 0)],
)
def test_a_short_retry_after_is_waited_for(pauses, header, seconds):
    Provider(httpx.Response(429, headers={"Retry-After": header}), completion("answer")).generate()
    assert pauses == [pytest.approx(seconds, abs=2)]


@pytest.mark.parametrize(
    ("header", "deadline", "seconds"),
    [("31", 180, 31), ("25", 20, 25), (in_an_hour, 180, 3600), ("86400", 180, 3600), ("inf", 180, 3600)],
)
def test_a_long_retry_after_is_an_outage_and_nothing_more_is_sent(header, deadline, seconds):
    provider = Provider(
        httpx.Response(429, headers={"Retry-After": header() if callable(header) else header})
    )
    with pytest.raises(ModelOutage) as raised:
        provider.generate(llm_deadline_seconds=deadline)
    assert (raised.value.retry_after, len(provider.requests)) == (pytest.approx(seconds, abs=5), 1)


def test_the_retries_all_go_to_the_provider_that_asks_for_no_long_wait():
    busy = httpx.Response(429, headers={"Retry-After": "600"})
    provider = Provider(busy, httpx.Response(500), completion("answer"))
    assert provider.generate(**FALLBACK) == "answer"
    assert [usage.provider for usage in provider.usage] == ["deepseek", "fallback", "fallback"]


MISNAMED = "Unsupported parameter: 'max_tokens' is not supported with this model."


@pytest.mark.parametrize("complaint", [MISNAMED, "Use max_completion_tokens"])
def test_a_fallback_that_refuses_max_tokens_gets_the_other_name_from_then_on(complaint):
    sent = []

    def answer(request):
        if request.url.host != "fallback.invalid":
            return httpx.Response(503)
        sent.append({name: value for name, value in json.loads(request.content).items() if "tokens" in name})
        if "max_tokens" in sent[-1]:
            return httpx.Response(400, json={"error": {"message": complaint}})
        return httpx.Response(200, json=completion("answer"))

    async def ask_twice():
        async with Gateway(
            llm_settings(**FALLBACK), Provider().record, httpx.MockTransport(answer)
        ) as gateway:
            return [await ask(gateway), await ask(gateway)]

    assert asyncio.run(ask_twice()) == ["answer"] * 2
    assert sent == [{"max_tokens": 16384}, *[{"max_completion_tokens": 16384}] * 2]


def test_a_refusal_of_both_names_is_final():
    provider = Provider(httpx.Response(400, text=MISNAMED))
    with pytest.raises(ModelError, match="HTTP 400") as raised:
        provider.generate()
    assert (raised.value.retryable, len(provider.requests)) == (False, 2)


def test_the_fallback_has_its_own_key_and_model_and_does_not_wait_for_the_other(pauses):
    provider = Provider(httpx.Response(429, headers={"Retry-After": "20"}), completion("answer"))
    provider.generate(**FALLBACK, llm_fallback_primary_model="other", llm_thinking="enabled")
    second = provider.requests[1]
    assert second.url == "http://fallback.invalid/v1/chat/completions"
    assert second.headers["Authorization"] == "Bearer sk-second"
    assert json.loads(second.content)["model"] == "other"
    assert "thinking" not in json.loads(second.content)
    assert [usage.provider for usage in provider.usage] == ["deepseek", "fallback"]
    assert pauses == [0]


def test_a_key_file_is_read_at_each_call(tmp_path):
    file = tmp_path / "key"
    file.write_bytes(b"sk-old\n")

    def rotate():
        file.write_bytes(b"\xef\xbb\xbfsk-new\r\n\r\n")
        return httpx.Response(500)

    provider = Provider(rotate, completion("answer"))
    provider.generate(deepseek_api_key=None, deepseek_api_key_file=file)
    assert [request.headers["Authorization"] for request in provider.requests] == [
        "Bearer sk-old",
        "Bearer sk-new",
    ]


def test_usage_has_the_replys_model_its_tokens_and_its_cost_even_when_unfinished():
    counts = {
        "prompt_tokens": 1000,
        "completion_tokens": 500,
        "prompt_cache_hit_tokens": 400,
        "completion_tokens_details": {"reasoning_tokens": 300},
    }
    cut_off = completion("{", "aborted") | {"model": "deepseek-v4-pro-0813", "usage": counts}
    nonsense = completion("answer") | {"usage": {"prompt_tokens": 2**40, "completion_tokens": True}}
    provider = Provider(cut_off, nonsense)
    provider.generate(llm_prices={"deepseek-v4-pro": {"input": "2", "cached_input": "0.5", "output": "8"}})
    first, second = provider.usage
    assert (first.model, first.feature, first.user_id, first.job_id) == (
        "deepseek-v4-pro-0813",
        "test",
        "u1",
        "j1",
    )
    assert (first.prompt_tokens, first.cached_tokens, first.completion_tokens) == (1000, 400, 500)
    assert (first.reasoning_tokens, first.cost) == (300, Decimal("0.0054"))
    assert (second.prompt_tokens, second.completion_tokens, second.cost) == (None, None, None)


def test_a_failure_to_record_usage_does_not_lose_the_answer():
    async def refuse(usage):
        raise OSError("the database is down")

    provider = Provider(completion("answer"))
    provider.record = refuse
    assert provider.generate() == "answer"
    assert len(provider.requests) == 1


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"deepseek_api_key": None}, "set either DEEPSEEK_API_KEY or"),
        ({"deepseek_api_key": f"{KEY}\nX-Other: 1"}, "DEEPSEEK_API_KEY must hold one word"),
        (
            {"deepseek_api_key": None, "deepseek_api_key_file": "missing/key"},
            "DEEPSEEK_API_KEY_FILE cannot be read",
        ),
        ({"deepseek_base_url": "api.deepseek.com"}, "deepseek_base_url"),
        ({"deepseek_base_url": f"http://user:{KEY}@model.invalid"}, "no credentials"),
        ({"llm_fallback_base_url": "http://fallback.invalid"}, "LLM_FALLBACK_API_KEY"),
        ({"llm_fallback_api_key": KEY}, "LLM_FALLBACK_BASE_URL"),
        ({"llm_deadline_seconds": "inf"}, "llm_deadline_seconds"),
    ],
)
def test_wrong_settings_are_refused_by_name_without_the_key(wrong, named):
    with pytest.raises(ValidationError, match=named) as raised:
        llm_settings(**wrong)
    assert KEY not in str(raised.value)
