"""The gateway's settings, read from the environment."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, HttpUrl, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from feynman_engine.llm.usage import Price


class LlmSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_ignore_empty=True, hide_input_in_errors=True, allow_inf_nan=False, frozen=True
    )

    deepseek_base_url: HttpUrl = HttpUrl("https://api.deepseek.com")
    deepseek_api_key: SecretStr | None = None
    deepseek_api_key_file: Path | None = Field(None, description="Read at each call, so a key can rotate")
    llm_primary_model: str = "deepseek-v4-pro"
    llm_cheap_model: str = "deepseek-flash"
    llm_thinking: Literal["enabled", "disabled"] | None = Field(None, description="Unset: DeepSeek's default")

    llm_fallback_base_url: HttpUrl | None = Field(None, description="A second OpenAI-compatible provider")
    llm_fallback_api_key: SecretStr | None = None
    llm_fallback_api_key_file: Path | None = None
    llm_fallback_primary_model: str | None = None
    llm_fallback_cheap_model: str | None = None

    llm_deadline_seconds: float = Field(180, gt=0, description="For a call with all of its retries")
    llm_max_retries: int = Field(3, ge=0, le=10)
    llm_backoff_seconds: float = Field(1, ge=0, description="Before the first retry; it then doubles")
    llm_max_backoff_seconds: float = Field(30, ge=0, description="A longer Retry-After is an outage")
    llm_concurrency: int = Field(500, ge=1, description="Calls in flight for each tier, in this process")
    llm_max_tokens: int = Field(16_384, ge=1, description="Thinking counts against it")
    llm_max_reply_bytes: int = Field(2 * 1024 * 1024, ge=1024)
    llm_prices: dict[str, Price] = Field(default_factory=dict, description="JSON, by model name")

    @field_validator("deepseek_base_url", "llm_fallback_base_url")
    @classmethod
    def _is_a_plain_base(cls, url: HttpUrl | None) -> HttpUrl | None:
        if url is not None and (url.username or url.password or url.query or url.fragment):
            raise ValueError("a base URL holds no credentials, query or fragment")
        return url

    @model_validator(mode="after")
    def _each_provider_has_a_key(self) -> Self:
        read_key("DEEPSEEK_API_KEY", self.deepseek_api_key, self.deepseek_api_key_file)
        if self.llm_fallback_base_url is not None:
            read_key("LLM_FALLBACK_API_KEY", self.llm_fallback_api_key, self.llm_fallback_api_key_file)
        elif self.llm_fallback_api_key or self.llm_fallback_api_key_file:
            raise ValueError("a fallback key is set without LLM_FALLBACK_BASE_URL")
        return self


def read_key(name: str, value: SecretStr | None, file: Path | None) -> str:
    """The key that the setting `name` or its `_FILE` twin holds now. An error never shows it."""
    if value is not None and file is None:
        key = value.get_secret_value().strip()
    elif file is not None and value is None:
        try:
            key = file.read_text(encoding="utf-8-sig", errors="replace").strip()
        except OSError as error:
            raise ValueError(f"{name}_FILE cannot be read: {error.strerror}") from None
    else:
        raise ValueError(f"set either {name} or {name}_FILE")
    if not key or not all("!" <= character <= "~" for character in key):
        raise ValueError(f"{name if file is None else name + '_FILE'} must hold one word of printable ASCII")
    return key
