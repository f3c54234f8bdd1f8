"""The `AI_CS_*` settings. The feature is off until the adapters and a platform are both enabled."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator
from pydantic_settings import NoDecode, SettingsConfigDict

from feynman_engine.settings import Environment, Seconds, check_rate, load

_PLATFORM_SWITCH = re.compile(r"AI_CS_PLATFORM_(?!ADAPTERS_ENABLED)([A-Z0-9]{1,32})_ENABLED")
_DEFAULT_TRIES = 5

HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]
Milliseconds = Annotated[int, Field(gt=0, le=86_400_000)]


class _Trimmed(Environment):
    @model_validator(mode="before")
    @classmethod
    def _trim(cls, values: dict[str, Any]) -> dict[str, Any]:
        """The protocol trims every value, secrets too, and takes a blank one as unset."""
        trimmed = {name: value.strip() if isinstance(value, str) else value for name, value in values.items()}
        return {name: value for name, value in trimmed.items() if value != ""}


class _Switch(_Trimmed):
    enabled: bool = False


class WebhookSettings(_Trimmed):
    model_config = SettingsConfigDict(env_prefix="AI_CS_")

    webhook_timestamp_header: HeaderName = "X-CS-Timestamp"
    webhook_signature_header: HeaderName = "X-CS-Signature"
    webhook_max_skew_seconds: int = Field(300, gt=0)
    webhook_rate_limit: str = "100/second"
    max_body_bytes: int = Field(1_048_576, gt=0)

    _check_rate = field_validator("webhook_rate_limit")(check_rate)

    @model_validator(mode="after")
    def _check_headers(self) -> Self:
        if self.webhook_timestamp_header.lower() == self.webhook_signature_header.lower():
            raise ValueError("AI_CS_WEBHOOK_TIMESTAMP_HEADER and AI_CS_WEBHOOK_SIGNATURE_HEADER must differ")
        return self


class PlatformSettings(_Trimmed):
    ingress_secret: SecretStr
    callback_base_url: SecretStr
    callback_secret: SecretStr
    callback_timeout_ms: Milliseconds = 3000
    callback_max_retries: int = Field(_DEFAULT_TRIES, ge=0, le=1_000_000)
    callback_poll_interval_ms: Milliseconds = 5000
    callback_batch_size: int = Field(20, ge=1, le=10_000)
    callback_retry_schedule_sec: Annotated[tuple[Seconds, ...], NoDecode] = (10, 30, 60, 300, 900)
    callback_claim_timeout_sec: Seconds = 300
    callback_sweep_interval_sec: Seconds = 30

    @field_validator("callback_base_url")
    @classmethod
    def _check_url(cls, url: SecretStr) -> SecretStr:
        text = url.get_secret_value()
        try:
            parts = urlsplit(text)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:  # its message may quote a credential
            valid = False
        if not valid or not re.fullmatch("[!-~]+", text):
            raise ValueError("must be an http:// or https:// URL, with special characters percent-encoded")
        return url

    @field_validator("callback_max_retries")
    @classmethod
    def _zero_is_the_default(cls, tries: int) -> int:
        return tries or _DEFAULT_TRIES

    @field_validator("callback_retry_schedule_sec", mode="before")
    @classmethod
    def _split_schedule(cls, schedule: object) -> object:
        return [wait.strip() for wait in schedule.split(",")] if isinstance(schedule, str) else schedule


@dataclass(frozen=True)
class CallbackSettings:
    webhook: WebhookSettings
    platforms: Mapping[str, PlatformSettings]


def load_callback_settings() -> CallbackSettings | None:
    """None while the feature is off. Raises SettingsError for an enabled platform that could not work."""
    if not _is_enabled("ADAPTERS"):
        return None
    names = [found[1] for variable in os.environ if (found := _PLATFORM_SWITCH.fullmatch(variable.upper()))]
    platforms = {name.lower(): load(_of(name, PlatformSettings)) for name in names if _is_enabled(name)}
    return CallbackSettings(load(WebhookSettings), platforms) if platforms else None


def _is_enabled(name: str) -> bool:
    return bool(load(_of(name, _Switch)).enabled)


def _of(name: str, group: type[Environment]) -> Any:
    config = SettingsConfigDict(env_prefix=f"AI_CS_PLATFORM_{name}_")
    return type(group.__name__, (group,), {"model_config": config, "__module__": __name__})
