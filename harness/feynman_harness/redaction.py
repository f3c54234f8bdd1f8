"""Values made fit for the report: short, and with no credential in them."""

import os
from typing import Any

from feynman_harness.masking import Secrets
from feynman_harness.values import to_json

LONGEST = 1200
LEAD = 200


class Redactor:
    """Shows a shadow run's values through the run's `Secrets`."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets

    def add(self, value: Any, name: str = "") -> None:
        self._secrets.learn(value, name)

    def text(self, value: Any, where: str = "") -> str:
        return to_json(self._secrets.mask_within(value, where))

    def plain(self, text: str) -> str:
        return self._secrets.mask(text)


def excerpts(old: str | None, new: str | None) -> tuple[str | None, str | None]:
    """Both, cut to the neighbourhood of their first difference. Mask first: a cut secret is not recognised."""
    common = len(os.path.commonprefix([old or "", new or ""]))  # noqa: RUF071 - text, not paths
    start = common - LEAD if common > LONGEST - LEAD else 0

    def cut(text: str | None) -> str | None:
        return text and "…" * bool(start) + text[start : start + LONGEST] + "…" * (
            len(text) > start + LONGEST
        )

    return cut(old), cut(new)
