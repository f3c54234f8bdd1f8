"""Replacing a recording's secrets with stand-ins: each with the same one, wherever it turns up."""

import base64
import re
from collections.abc import Collection, Iterator
from typing import Any

from feynman_harness.masking.known import SHORTEST, KnownValues
from feynman_harness.masking.scanning import Span, secret_spans, spans_of_value
from feynman_harness.masking.secrets import Secrets, replace_spans
from feynman_harness.scenario.embedded import from_base64
from feynman_harness.scenario.stand_ins import PUBLIC_KEY, stand_in

LONGEST_PLAIN_WORD = 8
# Addresses at the domains that are reserved for tests belong to nobody.
MADE_UP_ADDRESS = re.compile(
    r".*(@|%40)([\w.-]+\.)?(example(\.com|\.org|\.net)?|test|invalid|localhost)", re.I
)


class Disguise:
    """Show it all of the recording with `learn`, and then pass each value through `hide`."""

    def __init__(self, key: str, committed: Collection[str]) -> None:
        self.used: dict[str, str] = {}
        """The secret behind each stand-in that `hide` has written since this was last cleared."""
        self._key = key
        self._committed = committed
        self._finder = Secrets()
        self._known = KnownValues()
        self._words: set[str] = set()

    def learn(self, name: str, text: str) -> None:
        for secret in _basic_halves(text)[1:] or [text[start:end] for start, end in _spans(name, text)]:
            self._add(secret)

    def learn_within(self, value: Any) -> None:
        """Learn what only a JSON value's structure shows, as in `{"name": "password", "value": …}`."""
        self._finder.learn(value)
        for secret in self._finder.take_news():
            self._add(secret)

    def hide(self, name: str, text: str, *, is_data: bool = True) -> str:
        """Keys and a path's segments are not `is_data`: a plain word there is no password."""
        if halves := _basic_halves(text):
            user, password = halves
            # An API key may stand in the user's place, with no password.
            pair = f"{self.hide('' if password else 'token', user)}:{password and self._stand_in(password)}"
            return f"Basic {base64.b64encode(pair.encode()).decode()}"
        if is_data and text in self._words:
            return self._stand_in(text)
        return replace_spans(text, [*_spans(name, text), *self._known.spans(text)], self._stand_in)

    def hide_in_bytes(self, body: bytes) -> bytes:
        """Only the secrets that were seen elsewhere, since any shape turns up in binary data by chance."""
        text = body.decode(errors="surrogateescape")
        return replace_spans(text, list(self._known.spans(text)), self._stand_in).encode(
            errors="surrogateescape"
        )

    def is_committed(self, secret: str) -> bool:
        return secret in self._committed

    def _add(self, secret: str) -> None:
        # The password `password` is also in `/password/reset`, and in every sign-in form.
        if secret.isalpha() and SHORTEST <= len(secret) <= LONGEST_PLAIN_WORD:
            self._words.add(secret)
        else:
            self._known.add(secret)

    def _stand_in(self, secret: str) -> str:
        is_public = self.is_committed(secret) or self.is_committed(self._known.meaning(secret))
        made = stand_in(secret, PUBLIC_KEY if is_public else self._key)
        self.used[made] = secret
        return made


def _spans(name: str, text: str) -> Iterator[Span]:
    for start, end in (*spans_of_value(name, text), *secret_spans(text)):
        if "password" in name.lower() or not MADE_UP_ADDRESS.fullmatch(text, start, end):
            yield start, end


def _basic_halves(text: str) -> list[str]:
    scheme, _, encoded = text.partition(" ")
    pair = from_base64(encoded) if scheme.lower() == "basic" else None
    return pair.split(":", 1) if pair and ":" in pair else []
