"""A declared request's `capture`, and the {placeholders} that later requests fill from it."""

import re
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import jmespath
from jmespath.exceptions import JMESPathError

from feynman_harness.errors import UsageError
from feynman_harness.scenario.case import Case, Response
from feynman_harness.scenario.embedded import parts_of
from feynman_harness.scenario.fields import Field, fields_of, rewrite
from feynman_harness.target import placeholders
from feynman_harness.target.request import split_capture
from feynman_harness.values import to_json


def captured(expression: str, answer: Response) -> Any:
    """What the expression picks from the answer, or None."""
    source, name = split_capture(expression)
    text = answer.body if isinstance(answer.body, str) else to_json(answer.body)
    match source:
        case "header":
            return answer.headers.get(name.lower())
        case "cookie":
            return answer.cookies.get(name)
        case "field":
            return next(
                (p[0].value for label, p in parts_of(text).items() if label[:2] == ("field", name)), None
            )
        case "regex":
            match = re.search(
                name, f"{answer.headers.get('location', '')}\n{text}".lstrip("\n"), re.MULTILINE
            )
            return match and match[match.re.groups and 1]
    try:
        return jmespath.search(name, answer.body)
    except JMESPathError:  # a function that does not fit this answer
        return None


def filled(case: Case, values: dict[str, Any]) -> Case:
    """The case with its placeholders filled. Each value is encoded as its place demands."""
    if not case.placeholders:
        return case
    for name in (name for field in fields_of(case) for name in placeholders.names_in(str(field.value))):
        if values[name] is None:
            raise UsageError(
                f"{case.method} {case.path} needs {{{name}}}, and its `capture` found nothing in the answer."
            )
    texts = {name: value if isinstance(value, str) else to_json(value) for name, value in values.items()}

    def fill(field: Field) -> Any:
        if not isinstance(field.value, str):
            return field.value
        whole = placeholders.PATTERN.fullmatch(field.value)
        if whole and whole[1] in values and field.is_json:
            return values[whole[1]]  # a number stays a number
        return placeholders.fill(field.value, texts)

    sent = rewrite(case, fill)
    if start := placeholders.PATTERN.match(case.path):  # it begins with a captured URL, whose host is dropped
        url = urlsplit(texts[start[1]])
        rest = rewrite(replace(case, path=case.path[start.end() :]), fill).path
        return replace(sent, path="/" + url.path.lstrip("/") + f"?{url.query}" * bool(url.query) + rest)
    return sent
