"""Takes the values out of a Redis key or a URL's path, so that a step has the same name in every run."""

import re

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
# Narrow on purpose. A word taken for a value only blurs a name; a value taken for a word makes it unstable.
WORD = r"(?![a-f]{6,}\b)(?:[A-Z]?[a-z]{1,20}(?:[A-Z][a-z]{2,20})*|[A-Z]{1,12}|v\d{1,2}|\?)"
WORDS = re.compile(rf"[-_.{{]*(?:{WORD}(?:[-_.{{}}]+{WORD})*[-_.}}]*)?")
LEADING_WORDS = re.compile(r"[_.]*(?:[a-z]{2,20}[-_.]+)*")
LONGEST_NAME = 200


def without_values(text: str, separator: str) -> str:
    """`bull:mail:42` becomes `bull:mail:?`, and `session_8f3k` becomes `session_?`."""
    parts = UUID.sub("?", text[:LONGEST_NAME]).split(separator)
    names = [part if WORDS.fullmatch(part) else "?" for part in parts]
    if names[0] == "?" and (leading := LEADING_WORDS.match(parts[0])):
        names[0] = leading[0] + "?"
    return separator.join(names)
