"""The frozen output schema (M-AI-05 §4.1), read as `JSON.parse` and zod read it (E5).

It is written out because pydantic differs from zod in both of its modes, and refuses lone surrogates.
"""

from collections.abc import Mapping
from typing import Any, NotRequired

from typing_extensions import TypedDict  # before Python 3.12, the only one that pydantic can describe

from feynman_engine.llm.repair import parse_json
from feynman_engine.text import utf16_length

CLARITY_LEVELS = ("crystal_clear", "clear", "mostly_clear", "confusing", "very_confusing")
ANALOGY_QUALITIES = ("excellent", "good", "acceptable", "poor", "none")
JARGON_USAGES = ("none", "minimal", "moderate", "heavy")
MAX_SUMMARY_LENGTH = 2000
MAX_ITEM_LENGTH = 500
MAX_ITEMS = 10


class InvalidOutput(ValueError):
    """A model's reply cannot be used. The message names the field and never quotes the reply."""

    code = "invalid_output"


class Output(TypedDict):
    score: int
    clarityLevel: str
    summary: str
    strengths: list[str]
    weaknesses: list[str]
    blindSpots: list[str]
    suggestions: list[str]
    isBeginnerFriendly: bool
    analogyQuality: NotRequired[str]
    jargonUsage: str


def parse_output(text: str) -> Output:
    """Apply §4.1 alone: no repair and no business rules.

    Returns a plain dict with missing lists filled in and unknown keys dropped. Raises `ValueError`.
    """
    try:
        value = parse_json(text)
    except ValueError as error:
        raise InvalidOutput(str(error)) from None
    return check_schema(value)


def check_schema(value: object) -> Output:
    """§4.1 for a value from `parse_json`."""
    if not isinstance(value, dict):
        raise InvalidOutput("the output must be a JSON object")
    output = Output(
        score=_score(value.get("score")),
        clarityLevel=check_choice("clarityLevel", value.get("clarityLevel"), CLARITY_LEVELS),
        summary=check_string("summary", value.get("summary"), 1, MAX_SUMMARY_LENGTH),
        strengths=_strings(value, "strengths"),
        weaknesses=_strings(value, "weaknesses"),
        blindSpots=_strings(value, "blindSpots"),
        suggestions=_strings(value, "suggestions"),
        isBeginnerFriendly=_boolean("isBeginnerFriendly", value.get("isBeginnerFriendly")),
        jargonUsage=check_choice("jargonUsage", value.get("jargonUsage"), JARGON_USAGES),
    )
    if "analogyQuality" in value:  # null is not "missing"
        output["analogyQuality"] = check_choice("analogyQuality", value["analogyQuality"], ANALOGY_QUALITIES)
    return output


def check_string(field: str, value: object, shortest: int, longest: int) -> str:
    if not isinstance(value, str) or not shortest <= utf16_length(value) <= longest:
        raise InvalidOutput(f"{field} must be a string of {shortest} to {longest} UTF-16 units")
    return value


def check_choice(field: str, value: object, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InvalidOutput(f"{field} must be one of {', '.join(choices)}")
    return value


def _score(value: object) -> int:
    if not isinstance(value, float) or not value.is_integer() or not 0 <= value <= 100:
        raise InvalidOutput("score must be an integer from 0 to 100")
    return int(value)


def _boolean(field: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise InvalidOutput(f"{field} must be true or false")
    return value


def _strings(fields: Mapping[str, Any], field: str) -> list[str]:
    items = fields.get(field, [])
    if not isinstance(items, list) or len(items) > MAX_ITEMS:
        raise InvalidOutput(f"{field} must be an array of at most {MAX_ITEMS} strings")
    return [check_string(f"{field}[{index}]", item, 0, MAX_ITEM_LENGTH) for index, item in enumerate(items)]
