"""Finds the one JSON object in a model's reply (E15).

Repair removes wrapping and trailing commas. It never closes, coerces or chooses, and valid JSON is never
altered. Every scan is a single pass.
"""

import json
import re
from typing import Any, NoReturn

from feynman_engine.text import trim

_THINK_START = re.compile(r"\s*+<(think|thinking)>", re.IGNORECASE)
_THINK_TAG = re.compile(r"<(?P<closing>/)?think(?:ing)?>", re.IGNORECASE)
# A brace opens a value when a key follows it, however badly quoted. `{甲, 乙}` in a sentence does not.
_OPENING = re.compile(r"""(?P<array>\[\s*+)?(?P<brace>\{)\s*+(?:(?P<json>")|['“]|\w++\s*+:|\Z)""")
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_STRING_OR_BRACE = re.compile(_STRING + r"|[{}]", re.DOTALL)
_STRING_OR_COMMA = re.compile(
    rf"(?P<kept>{_STRING}|[\[{{,][ \t\r\n]*+,)|,(?=[ \t\r\n]*+[\]}}])",  # `[,]` and `[1,,]` stay broken
    re.DOTALL,
)
_MEMBER = re.compile(r'\s*+,\s*+"[^"\n]*+"\s*+:')


def parse_json(text: str) -> Any:
    """`JSON.parse`: every number is a double, and `NaN` and `Infinity` are not JSON."""
    try:
        return json.loads(text, parse_int=float, parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON: {error}") from None
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def read_reply(reply: str) -> Any:
    """The JSON value that the reply carries. Raises `ValueError` when finding it would take a guess."""
    try:
        return parse_json(reply)
    except ValueError:
        found = _objects(_after_thinking(reply))
    answers = [parse_json(_without_trailing_commas(text)) for text in found]
    if not answers:
        raise ValueError("the reply holds no JSON object")
    if any(answer != answers[0] for answer in answers):
        raise ValueError("the reply holds JSON objects that differ")
    return answers[0]


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"not valid JSON: {name} is not a number")


def _after_thinking(reply: str) -> str:
    """Drop leading think blocks, whose drafts are not the answer."""
    text, position = trim(reply), 0
    while start := _THINK_START.match(text, position):
        end = re.compile(f"</{start[1]}>", re.IGNORECASE).search(text, start.end())
        if end is None:
            raise ValueError("the reply ends inside its think block")
        position = end.end()
    return text[position:]


def _objects(text: str) -> list[str]:
    """The outermost objects in the text. A part of a larger or broken value is never taken for one."""
    objects, position, last_end = [], 0, 0
    while opening := _OPENING.search(text, position):
        if opening["array"]:
            raise ValueError("the reply is an array, not an object")
        position = _object_end(text, opening.start())
        if _MEMBER.match(text, position):
            raise ValueError("the reply's JSON object goes on after its closing brace")
        if opening["json"]:
            objects.append(text[opening.start() : position])
            last_end = position
    if (tag := _THINK_TAG.search(text, last_end)) and tag["closing"]:
        raise ValueError("the reply has no JSON object after its thinking")
    return objects


def _object_end(text: str, start: int) -> int:
    depth = 0
    for token in _STRING_OR_BRACE.finditer(text, start):
        depth += (token[0] == "{") - (token[0] == "}")
        if depth == 0:
            return token.end()
    raise ValueError("the reply ends before its JSON object does")


def _without_trailing_commas(text: str) -> str:
    return _STRING_OR_COMMA.sub(lambda token: token["kept"] or "", text)
