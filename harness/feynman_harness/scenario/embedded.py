"""The values inside a text that a service answered: in a page, a URL, a script or an encoded token."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from html.parser import HTMLParser
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

from feynman_harness.values import UUID, instant, is_plural, parse_json

LONGEST_TEXT = 2**20
"""Of a longer text, only this much is searched."""
MARKUP = re.compile(r"<[A-Za-z][\w:-]*[\s/>]")
URL = re.compile(r"(?:[\w+.-]{1,20}:/{1,2}|/|\?)[^\s\"'<>]*")
URL_IN_TEXT = re.compile(r"(?:\bhttps?://|(?<![\w/<])/(?=\w))[^\s\"'<>\\]+")
NAMED = re.compile(r"""(?<![\w-])([\w-]++)["']?\s?[:=]\s?(?:["']([^"'\s]+)["']|(\d+)\b)""")
WORD = re.compile(r"[\w-]+", re.ASCII)
CORE = re.compile(rf"{UUID}|[A-Za-z0-9]+")
BASE64 = re.compile(r"[\w+/-]{6,}={0,2}", re.ASCII)
GENERATED = re.compile(r"(?=.*\d|.{20}|[a-z]*[A-Z]+[a-z]+[A-Z].{8})[\w.:/+=~|$%-]{6,}", re.ASCII)


class Part(NamedTuple):
    name: str
    value: Any
    of: str = ""
    """For an id in a URL, the word before it."""


Parts = dict[tuple[str, ...], list[Part]]


def looks_generated(text: str) -> bool:
    return len(text) < LONGEST_TEXT and bool(GENERATED.fullmatch(text)) and not instant(text)


def from_base64(text: str) -> str | None:
    """The readable text that this is the base64 of, in either alphabet, if there is one."""
    if BASE64.fullmatch(text):
        with suppress(ValueError):
            decoded = base64.urlsafe_b64decode(text.rstrip("=") + "==").decode()
            return decoded if decoded.isprintable() else None
    return None


def parts_of(text: str) -> Parts:
    """The values in the text, under labels that are the same in every run. Each is shorter than the text."""
    parts: Parts = defaultdict(list)
    for label, part in _split(text[:LONGEST_TEXT].strip()):
        if part.value and part.value != text:
            parts[label].append(part)
    return parts


def _split(text: str) -> Iterator[tuple[tuple[str, ...], Part]]:
    if text.startswith(("{", "[")):
        with suppress(ValueError):
            yield ("json",), Part("", parse_json(text))
            return
    if MARKUP.search(text):
        yield from _Page(text).found
    elif URL.fullmatch(text):
        yield from _split_url(text)
    elif "%" in text and " " not in text and unquote(text) != text:
        yield ("encoded",), Part("", unquote(text))
    elif text.startswith("eyJ") and text.count(".") == 2:  # a client may read its own id from a JWT
        yield ("claims",), Part("", from_base64(text.split(".")[1]))
    elif decoded := from_base64(text):
        yield ("encoded",), Part("", decoded)
    else:
        yield from _split_prose(text)


def _split_url(url: str) -> Iterator[tuple[tuple[str, ...], Part]]:
    rest, _, fragment = url.partition("#")
    path, _, query = rest.partition("?")
    before = ""
    for segment in filter(None, map(unquote, re.sub(r"^https?://[^/]*", "", path).split("/"))):
        is_word = not (re.search(r"\d", segment) or looks_generated(segment))
        if not is_word or (is_plural(before) and not is_plural(segment)):
            yield ("segment", before), Part("slug" if is_word else "id", segment, before)
        before = segment if is_word else before
    for name, value in parse_qsl(query) + parse_qsl(fragment):
        yield ("parameter", name), Part(name, value)


def _split_prose(text: str) -> Iterator[tuple[tuple[str, ...], Part]]:
    for url in URL_IN_TEXT.findall(text):
        yield ("url", _skeleton(url)), Part("", url)
    for name, quoted, number in NAMED.findall(text):
        yield ("named", name), Part(name, quoted or number)
    before = ""
    for word in (CORE if WORD.fullmatch(text) else WORD).findall(text):
        if looks_generated(word):
            yield ("after", before), Part("", word)
        elif not word.isdigit():
            before = word


def _skeleton(url: str) -> str:
    """The URL's plain words, which stay while its host, ids and parameters' values change."""
    bare = re.sub(r"^https?://[^/]*|=[^&]*", "", url)
    return " ".join(word for word in re.split(r"[/?&]", bare) if word.isalpha() and not looks_generated(word))


class _Page(HTMLParser):
    """Reads HTML, and XML well enough to tell one element's text from another's."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.found: list[tuple[tuple[str, ...], Part]] = []
        self._tag = self._action = ""
        with suppress(AssertionError):  # how the parser refuses an unknown `<![`
            self.feed(text)  # and no `close`, which takes quadratic time over tags that never end

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: value for name, value in attrs if value}
        self._tag = tag
        if tag == "form":  # a page may have a token for each form
            self._action = _skeleton(values.get("action", ""))
        for attribute, value in values.items():
            if attribute in ("value", "content") and "name" in values:
                self.found.append((("field", values["name"], self._action), Part(values["name"], value)))
            elif attribute not in ("class", "style", "type", "name", "d"):
                self.found.append(
                    ((tag, attribute, _skeleton(value) * ("/" in value)), Part(attribute, value))
                )

    def handle_data(self, data: str) -> None:
        # With the brackets gone, a script that builds markup is read as text.
        self.found.append((("text", self._tag), Part(self._tag, data.strip().replace("<", " "))))
