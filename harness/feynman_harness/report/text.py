"""Text from traffic, models and databases, made safe to show."""

import re

# Control characters drive terminals and are illegal in XML; the bidirectional ones reorder what is read.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
WORKFLOW_COMMAND = re.compile(r"(##(?=\[)|^[^\S\n]*:(?=:))", re.MULTILINE)


def printable(text: str) -> str:
    return UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def inert(text: str) -> str:
    """Printable, and no command to GitHub Actions, which obeys `::name::` and `##[name]` in a step's output."""
    return WORKFLOW_COMMAND.sub(r"\1 ", printable(text))


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}… ({len(text) - limit} more characters)"


def one_line(text: str, limit: int = 300) -> str:
    return shorten(" ".join(text.split()), limit)
