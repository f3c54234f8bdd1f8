"""Every setting, read from the environment and checked before anything starts."""

import re
from collections.abc import Callable
from datetime import timedelta
from enum import StrEnum
from typing import Annotated, Literal, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

Seconds = Annotated[float, Field(gt=0, le=86_400, allow_inf_nan=False)]
Port = Annotated[int, Field(ge=1, le=65_535)]
Group = TypeVar("Group", bound=BaseSettings)

POSTGRES_SCHEMES = ("postgresql", "postgres")
REDIS_SCHEMES = ("redis", "rediss")
_SHORTEST_SECRET = 16


class SettingsError(Exception):
    """Names each wrong variable, and never its value."""


class EngineMode(StrEnum):
    LEGACY = "legacy"
    ALLOWLIST = "allowlist"
    UNIFIED = "unified"


class Environment(BaseSettings):
    model_config = SettingsConfigDict(env_ignore_empty=True, frozen=True, hide_input_in_errors=True)


class Settings(Environment):
    """What every command reads."""

    database_url: SecretStr
    database_pool_size: int = Field(10, ge=2, le=1000)
    queue_url: SecretStr | None = None
    host: str = "127.0.0.1"
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    shutdown_grace_seconds: Seconds = 25
    slow_client_seconds: Seconds = 20
    feynman_engine_mode: EngineMode | None = None
    feynman_unified_users: Annotated[frozenset[str], NoDecode] = frozenset()

    @property
    def redis_url(self) -> str | None:
        url = self.queue_url.get_secret_value() if self.queue_url else ""
        return url if urlsplit(url).scheme in REDIS_SCHEMES else None

    @field_validator("database_url")
    @classmethod
    def _check_database_url(cls, url: SecretStr) -> SecretStr:
        _check_url(url.get_secret_value(), POSTGRES_SCHEMES)
        return url

    @field_validator("queue_url")
    @classmethod
    def _check_queue_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url:
            _check_url(url.get_secret_value(), POSTGRES_SCHEMES + REDIS_SCHEMES)
        return url

    @field_validator("log_level", "feynman_engine_mode", mode="before")
    @classmethod
    def _ignore_case(cls, word: str | None) -> str | None:
        return word and word.strip().lower()

    @field_validator("feynman_unified_users", mode="before")
    @classmethod
    def _split_users(cls, users: object) -> object:
        return {user.strip() for user in users.split(",")} - {""} if isinstance(users, str) else users

    @model_validator(mode="after")
    def _check_allowlist(self) -> Self:
        if self.feynman_engine_mode is EngineMode.ALLOWLIST and not self.feynman_unified_users:
            raise ValueError("FEYNMAN_UNIFIED_USERS must name a user when FEYNMAN_ENGINE_MODE is allowlist")
        return self


class RoutingSettings(Settings):
    """For a process that takes submissions. No mode is a safe guess: one loses cards, one switches users."""

    @field_validator("feynman_engine_mode")
    @classmethod
    def _require_mode(cls, mode: EngineMode | None) -> EngineMode:
        if mode is None:
            raise ValueError(
                "is not set. Choose unified (for a new installation), allowlist (unified for the users in"
                " FEYNMAN_UNIFIED_USERS) or legacy (the old path, which can lose review cards)"
            )
        return mode


def check_rate(rate: str) -> str:
    from limits import parse_many  # a worker never pays for this import

    try:
        limits = parse_many(rate)
    except ValueError:
        limits = []
    if len(limits) != 1 or limits[0].amount < 1:
        raise ValueError("must be one rate, such as 20/minute")
    return rate


class ApiSettings(Environment):
    port: Port = 8000
    jwt_secret: SecretStr
    feynman_rate_limit: str = "20/minute"

    _check_rate = field_validator("feynman_rate_limit")(check_rate)

    @field_validator("jwt_secret")
    @classmethod
    def _check_secret(cls, secret: SecretStr) -> SecretStr:
        if len(secret.get_secret_value().strip()) < _SHORTEST_SECRET:
            raise ValueError(f"must have at least {_SHORTEST_SECRET} characters; try `openssl rand -hex 32`")
        return secret


class WorkerSettings(Environment):
    worker_port: Port | None = None
    job_concurrency: int = Field(100, ge=1, le=10_000)
    legacy_concurrency: int = Field(1, ge=1, le=10_000)  # as M-AI-05 §1 records
    review_card_concurrency: int = Field(50, ge=1, le=10_000)
    job_lease_seconds: Seconds = 30
    job_backoff_seconds: Seconds = 1
    job_outage_hours: float = Field(6, gt=0, le=720)
    rescue_interval_seconds: Seconds = 5
    outbox_retention_days: float = Field(7, gt=0, le=36_500)
    retention_interval_seconds: Seconds = 600

    @property
    def outage_limit(self) -> timedelta:
        return timedelta(hours=self.job_outage_hours)


def load(group: type[Group]) -> Group:
    """Read one group of settings, or raise SettingsError."""
    try:
        return group()
    except ValidationError as invalid:
        prefix = group.model_config.get("env_prefix", "")
        problems = []
        for error in invalid.errors():
            reason = (
                "is not set" if error["type"] == "missing" else error["msg"].removeprefix("Value error, ")
            )
            problems.append(f"{prefix}{error['loc'][0]}".upper() + f": {reason}" if error["loc"] else reason)
        raise SettingsError("\n".join(problems)) from None


def check_all(*loaders: Callable[[], object]) -> None:
    """Name everything that is wrong at once, not one group for each try."""
    problems = []
    for loader in loaders:
        try:
            loader()
        except SettingsError as error:
            problems.append(str(error))
    if problems:
        raise SettingsError("\n".join(problems))


def _check_url(url: str, schemes: tuple[str, ...]) -> None:
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    if not url.startswith(tuple(f"{scheme}://" for scheme in schemes)):
        raise ValueError("must start with " + " or ".join(f"{scheme}://" for scheme in schemes))
    try:
        if url.startswith(POSTGRES_SCHEMES):
            # libpq takes the rest of a password with @ or / in it for the host or port, and prints that.
            given = conninfo_to_dict(url)
            stray = f"{given.get('host', '')}{given.get('dbname', '')}"[1:]
            if ("@" in stray and "%40" not in url) or not re.fullmatch(
                r"[0-9,]*", str(given.get("port", ""))
            ):
                raise ValueError
        else:
            _ = urlsplit(url).port
    except (ProgrammingError, ValueError):  # their messages quote the URL, password and all
        raise ValueError("is not a valid URL; percent-encode any special character in it") from None
    if url.startswith(REDIS_SCHEMES):  # the client would fall back to localhost, or to database 0
        parts = urlsplit(url)
        if not parts.hostname or not re.fullmatch(r"/?[0-9]*", parts.path):
            raise ValueError("must look like redis://HOST:PORT/NUMBER")
