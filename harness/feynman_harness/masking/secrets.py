"""The one place where a secret is replaced by its mask."""

import base64
import hmac
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import unquote

from feynman_harness.errors import StartError, UsageError
from feynman_harness.masking.known import KnownValues
from feynman_harness.masking.names import describes_secret, is_secret_name, may_hold_secret
from feynman_harness.masking.scanning import URL_PASSWORD, Span, named_spans, secret_spans, spans_of_value

MASK = "[masked]"
ANY_MASK = re.compile(r"\[masked(?::[\da-f]{8})?\]")
URL_PARAMETER = re.compile(r"[?& ]password=([^&\s]+)")
# The shell's own, which only sound like secrets.
FOLDER_VARIABLES = ("PWD", "OLDPWD", "SSH_AUTH_SOCK")


def untagged(text: str) -> str:
    """The text with every mask reduced to `[masked]`, and so the same in every run."""
    return ANY_MASK.sub(MASK, text)


class Secrets:
    """Masks what has a secret's name or shape, and from then on that value wherever it turns up.

    A mask such as `[masked:3fa9c2d1]` is the same for equal values and differs for others, so a difference
    still shows. Its tag is keyed with a random number that is never written down, so it cannot be used to
    test guesses. The processes of one run share that key.
    """

    def __init__(self, planted: Mapping[str, str] | None = None, key: str | None = None) -> None:
        self.planted = dict(planted or {})
        self.key = key or os.urandom(32).hex()
        self._known = KnownValues()
        self._news: list[str] = []
        for secret in self.planted.values():
            self._known.add(secret)

    def add(self, secret: str) -> str:
        """Mask this value from now on, unless it is shorter than six characters. Returns it."""
        if self._known.add(secret):
            self._news.append(secret)
        return secret

    def add_from_environment(self, environment: Mapping[str, str]) -> None:
        for name, value in environment.items():
            if name not in FOLDER_VARIABLES and (is_secret_name(name) or name.upper().endswith("_KEY")):
                self.add(value)
            for password in (*URL_PASSWORD.findall(value), *URL_PARAMETER.findall(value)):
                self.add(password)
                self.add(unquote(password))

    def take_news(self) -> list[str]:
        """The values that were added since the last call, for the run's other processes to add."""
        news, self._news = self._news, []
        return news

    def learn(self, value: Any, name: str = "") -> None:
        """Add the named secrets of a text or JSON value that is not shown itself, such as a passing request.

        What has a secret's shape is left: it is recognised wherever it is shown, and traffic is full of it.
        """
        self._walk(value, name, learn_only=True)

    def mask(self, text: str) -> str:
        """Mask a text. Do so before cutting it, since half a secret may no longer be recognised."""
        return self._replace(text, self._learn_from(text, secret_spans(text)))

    def mask_within(self, value: Any, name: str = "") -> Any:
        """Mask a JSON value or a row. `name` is that of the field or column which holds it, if any."""
        self._walk(value, name, learn_only=False)  # a secret may turn up first under an innocent name
        return self._walk(value, name, learn_only=False)

    @contextmanager
    def masking_errors(self) -> Iterator[None]:
        """Mask the message of an error that is meant for the user, as it leaves the block."""
        try:
            yield
        except (UsageError, StartError) as error:
            error.args = (self.mask(str(error)),)
            raise

    def _walk(self, value: Any, name: str, learn_only: bool) -> Any:
        if isinstance(value, list | tuple):
            return [self._walk(item, name, learn_only) for item in value]
        if isinstance(value, Mapping):
            return {
                self._walk(str(key), "", learn_only): self._walk(item, _name_of(key, value, name), learn_only)
                for key, item in value.items()
            }
        if value is None or isinstance(value, bool):
            return value
        text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
        spans = list(spans_of_value(name, text)) if may_hold_secret(name) else []
        if isinstance(value, str) or not describes_secret(name):  # a number under `id` is no card number
            spans += named_spans(text) if learn_only else secret_spans(text)
        spans = self._learn_from(text, spans)
        masked = text if learn_only else self._replace(text, spans)
        return value if masked == text else masked

    def _learn_from(self, text: str, spans: Iterable[Span]) -> list[Span]:
        found = _outside_masks(text, spans)
        for start, end in found:
            secret = self.add(text[start:end])
            if text.endswith("Basic ", 0, start):
                with suppress(ValueError):
                    self.add(base64.b64decode(secret).decode().partition(":")[2])
        return found

    def _replace(self, text: str, spans: list[Span]) -> str:
        return replace_spans(text, [*spans, *_outside_masks(text, self._known.spans(text))], self._mask_of)

    def _mask_of(self, spelling: str) -> str:
        secret = self._known.meaning(spelling).encode(errors="surrogatepass")
        return f"[masked:{hmac.digest(self.key.encode(), secret, 'sha256')[:4].hex()}]"


def replace_spans(text: str, spans: list[Span], replacement: Callable[[str], str]) -> str:
    """Spans that overlap are replaced as one."""
    pieces, done = [], 0
    for start, end in _merged(spans):
        pieces += [text[done:start], replacement(text[start:end])]
        done = end
    return "".join(pieces) + text[done:]


def _name_of(key: Any, siblings: Mapping[Any, Any], outer_name: str) -> str:
    """The name that decides whether a member is secret: its own, its object's, or the one beside it."""
    if key == "value" and isinstance(label := siblings.get("name", siblings.get("key")), str):
        return label if is_secret_name(label) else outer_name
    inherits = isinstance(siblings[key], str | list) and not describes_secret(str(key))
    return outer_name if inherits and is_secret_name(outer_name) else str(key)


def _outside_masks(text: str, spans: Iterable[Span]) -> list[Span]:
    """The spans that touch no mask. Text passes here more than once, and must keep its tags."""
    if "[masked" not in text:
        return list(spans)
    taken = {index for mask in ANY_MASK.finditer(text) for index in range(*mask.span())}
    return [(start, end) for start, end in spans if taken.isdisjoint(range(start, end))]


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
