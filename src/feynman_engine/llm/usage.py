"""The record of one HTTP call to a provider, answered or not: each may be billed (E16)."""

from dataclasses import dataclass
from decimal import Decimal

from pydantic import BaseModel, ConfigDict, Field


class Price(BaseModel):
    """A model's price for a million tokens, in the currency of the account."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    input: Decimal = Field(ge=0)
    output: Decimal = Field(ge=0)
    cached_input: Decimal | None = Field(default=None, ge=0)

    def cost(self, prompt_tokens: int, cached_tokens: int, completion_tokens: int) -> Decimal:
        cached = min(cached_tokens, prompt_tokens)
        cached_price = self.input if self.cached_input is None else self.cached_input
        total = (
            (prompt_tokens - cached) * self.input + cached * cached_price + completion_tokens * self.output
        )
        return total / 1_000_000


@dataclass(frozen=True, slots=True)
class Usage:
    """A count that the provider did not report is None, never zero."""

    user_id: str
    job_id: str | None
    feature: str
    prompt_version: str
    tier: str
    provider: str
    model: str
    outcome: str
    http_status: int | None
    latency_ms: int
    prompt_tokens: int | None
    completion_tokens: int | None
    cached_tokens: int | None
    reasoning_tokens: int | None
    cost: Decimal | None
