"""Which provider and model serve a tier."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, Self

from pydantic import HttpUrl

from feynman_engine.llm.settings import LlmSettings, read_key

Tier = Literal["primary", "cheap"]


@dataclass(frozen=True, slots=True)
class Route:
    provider: str
    url: str
    model: str
    read_key: Callable[[], str] = field(repr=False)
    options: Mapping[str, object]

    def with_max_completion_tokens(self) -> Self:
        options = dict(self.options)
        options["max_completion_tokens"] = options.pop("max_tokens")
        return replace(self, options=options)


def routes(settings: LlmSettings, tier: Tier) -> tuple[Route, Route]:
    """The preferred route and the fallback. With no second provider the fallback is DeepSeek again."""
    model, fallback_model = {
        "primary": (settings.llm_primary_model, settings.llm_fallback_primary_model),
        "cheap": (settings.llm_cheap_model, settings.llm_fallback_cheap_model),
    }[tier]
    url = _endpoint(settings.deepseek_base_url)
    key = partial(read_key, "DEEPSEEK_API_KEY", settings.deepseek_api_key, settings.deepseek_api_key_file)
    options: dict[str, object] = {"max_tokens": settings.llm_max_tokens}
    # Other providers may refuse a parameter that only DeepSeek knows.
    deepseek_options = options | (
        {"thinking": {"type": settings.llm_thinking}} if settings.llm_thinking else {}
    )
    preferred = Route("deepseek", url, model, key, deepseek_options)
    if settings.llm_fallback_base_url is None:
        return preferred, Route("deepseek", url, fallback_model or model, key, deepseek_options)
    fallback_key = partial(
        read_key, "LLM_FALLBACK_API_KEY", settings.llm_fallback_api_key, settings.llm_fallback_api_key_file
    )
    fallback_url = _endpoint(settings.llm_fallback_base_url)
    return preferred, Route("fallback", fallback_url, fallback_model or model, fallback_key, options)


def _endpoint(base: HttpUrl) -> str:
    return str(base).rstrip("/") + "/chat/completions"
