"""From a model's raw reply to something that can be stored: repair, schema, business rules (M-AI-05 §4.3)."""

import re
from typing import Any, TypedDict

from feynman_engine.evaluation.orders import holds_order
from feynman_engine.evaluation.output import InvalidOutput, Output, check_choice, check_schema, check_string
from feynman_engine.llm.repair import read_reply
from feynman_engine.text import storable, trim

DIFFICULTIES = ("easy", "normal", "hard")
MAX_FRONT_LENGTH = 500
MAX_BACK_LENGTH = 2000

# A sentence that only names the fence ("put ``` before the code and ``` after it") holds no block.
_FENCED_BLOCK = re.compile(
    r"""
      ^[ \t]*+```++[^`\n]*+$                  # a fence that opens a line, as in CommonMark
    | ^[ \t]*+~~~++[a-z]*+[ \t\r]*+\n
    | (?<!`)```++[a-z][a-z0-9+#-]*+\s*?[\n{\[]  # a language, then the code
    | (?<!`)```++(?=[^`]*[\n(){};=])[^`]++```  # code between two fences
    | (?<!`)```++[a-z][ -_a-~]*+(?<![ ])```
    """,
    re.MULTILINE | re.VERBOSE | re.IGNORECASE,
)


class Card(TypedDict):
    frontText: str
    backText: str
    difficulty: str


def validate_evaluation(reply: str) -> Output:
    """Raises `InvalidOutput`. Apart from U+FFFD for what PostgreSQL refuses (E14), no text is changed."""
    output = check_schema(_read(reply))
    output["summary"] = _prose("summary", _filled("summary", output["summary"]))
    for field in ("strengths", "weaknesses", "blindSpots", "suggestions"):
        output[field] = [_prose(f"{field}[{index}]", item) for index, item in enumerate(output[field])]
    if not any(map(trim, output["strengths"] + output["weaknesses"])):
        raise InvalidOutput("strengths and weaknesses must not both be empty")
    return output


def validate_legacy_evaluation(reply: str) -> Output:
    """Repair and schema alone: the business rules are new with the unified engine (§4.3)."""
    output = check_schema(_read(reply))
    output["summary"] = storable(output["summary"])
    for field in ("strengths", "weaknesses", "blindSpots", "suggestions"):
        output[field] = [storable(item) for item in output[field]]
    return output


def validate_cards(reply: str, count: int) -> list[Card]:
    """The first `count` cards of the reply; the surplus is dropped unread (E8). Raises `InvalidOutput`."""
    value = _read(reply)
    cards = value.get("cards") if isinstance(value, dict) else None
    if not isinstance(cards, list) or not cards:
        raise InvalidOutput("cards must be an array of at least one card")
    return [_card(f"cards[{index}]", card) for index, card in enumerate(cards[:count])]


def _read(reply: str) -> Any:
    try:
        return read_reply(reply)
    except ValueError as error:
        raise InvalidOutput(str(error)) from None


def _card(name: str, card: object) -> Card:
    if not isinstance(card, dict):
        raise InvalidOutput(f"{name} must be an object")

    def side(key: str, longest: int) -> str:
        field = f"{name}.{key}"
        return _prose(field, _filled(field, check_string(field, card.get(key), 1, longest)))

    return Card(
        frontText=side("frontText", MAX_FRONT_LENGTH),
        backText=side("backText", MAX_BACK_LENGTH),
        difficulty=check_choice(f"{name}.difficulty", card.get("difficulty", "normal"), DIFFICULTIES),
    )


def _filled(field: str, text: str) -> str:
    if not trim(text):
        raise InvalidOutput(f"{field} must not be blank")
    return text


def _prose(field: str, text: str) -> str:
    if _FENCED_BLOCK.search(text):
        raise InvalidOutput(f"{field} holds a code block")
    if holds_order(text):
        raise InvalidOutput(f"{field} holds an order to a model")
    return storable(text)
