"""Values made fit for the report: short, and with no credential in them."""

import os
import re
from decimal import Decimal
from typing import Any

from feynman_harness.masking import MASK, SECRET_FIELD, Secrets
from feynman_harness.store import Table
from feynman_harness.values import to_json

LONGEST = 1200
LEAD = 200
LONG_WORD = re.compile(r"[\w-]{8,}", re.ASCII)


class Redactor:
    """Knows the credentials of the traffic and of the services, of which there may be one for each case."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._words = Table()

    def add(self, *credentials: str) -> None:
        for word in LONG_WORD.findall(" ".join(credentials)):
            self._words.put(word, MASK)

    def keep(self) -> None:
        self._words.keep()

    def text(self, value: Any, where: str = "") -> str:
        if isinstance(value, str | int | Decimal) and SECRET_FIELD.search(where):
            return MASK
        masked = self._secrets.mask_within(value)
        return self.plain(to_json(masked))

    def plain(self, text: str) -> str:
        return LONG_WORD.sub(lambda word: self._words.get(word[0]) or word[0], self._secrets.mask(text))


def excerpts(old: str | None, new: str | None) -> tuple[str | None, str | None]:
    """Both, cut to the neighbourhood of their first difference. Mask first: a cut secret is not recognised."""
    common = len(os.path.commonprefix([old or "", new or ""]))  # noqa: RUF071 - text, not paths
    start = common - LEAD if common > LONGEST - LEAD else 0

    def cut(text: str | None) -> str | None:
        return text and "…" * bool(start) + text[start : start + LONGEST] + "…" * (
            len(text) > start + LONGEST
        )

    return cut(old), cut(new)
