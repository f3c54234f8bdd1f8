"""Keeping tokens, cookies and keys out of everything that the harness prints or writes."""

import re
from collections.abc import Mapping
from typing import Any

MASK = "[masked]"
SHORTEST_SECRET = 6
# `sessionId` and `idempotencyKey` are data: a replay needs them.
SECRET_NAME = r"(?:secret|password|passwd|token|(?:api|access|private|secret)[_-]?key)"
SECRET_VARIABLE = re.compile(rf"(?:{SECRET_NAME}|_key)$", re.IGNORECASE)
SECRET_FIELD = re.compile(rf"(?:{SECRET_NAME}|authorization|cookie)$", re.IGNORECASE)
URL_PASSWORD = r"(://[^\s/:@]{0,200}:)([^\s/@]{1,200})(?=@)"
# In each pattern the first group stays and the rest is masked.
SHAPES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"()(?<![\w-])eyJ[\w-]{5,}\.[\w-]{5,}\.[\w-]*",
        r"()(?<![\w-])sk-[\w-]{16,}",
        r"(\bBearer )(?=[a-z]*[\d._~+/=-])[\w.~+/=-]{8,}",
        URL_PASSWORD,
        # JSON, also inside a string; Python's and Node's objects; Go's map of headers.
        rf"""((?:{SECRET_NAME}|authorization|cookie)(?:\\?["'])?\s?[:=]\s?\\?["'])[^"'\n]+?(?=\\?["']|\n|$)""",
        rf"""((?:{SECRET_NAME}|authorization|cookie):\[)[^\]\n]+""",
        r"""((?:\bauthorization|\bcookie|\bx-api-key): )[^\n"']+""",
        rf"""({SECRET_NAME}=)[^\s&"',;]+""",
    )
]


class Secrets:
    """Masks the values that it was told of, and anything that has the shape of a credential."""

    def __init__(self, planted: Mapping[str, str] | None = None) -> None:
        self.planted = dict(planted or {})
        self._known = set(self.planted.values())

    def add(self, secret: str) -> str:
        if len(secret) >= SHORTEST_SECRET:
            self._known.add(secret)
        return secret

    def add_from_environment(self, environment: Mapping[str, str]) -> None:
        for name, value in environment.items():
            if SECRET_VARIABLE.search(name):
                self.add(value)
            for _, password in re.findall(URL_PASSWORD, value):
                self.add(password)

    def mask(self, text: str) -> str:
        for secret in sorted(self._known, key=len, reverse=True):
            text = text.replace(secret, MASK)
        for shape in SHAPES:
            text = shape.sub(rf"\g<1>{MASK}", text)
        return text

    def mask_within(self, value: Any) -> Any:
        """Mask every key and string of a JSON value."""
        if isinstance(value, str):
            return self.mask(value)
        if isinstance(value, list | tuple):
            return [self.mask_within(item) for item in value]
        if isinstance(value, dict):
            return {self.mask(key): self._mask_field(key, item) for key, item in value.items()}
        return value

    def _mask_field(self, key: str, value: Any) -> Any:
        return MASK if isinstance(value, str) and SECRET_FIELD.search(key) else self.mask_within(value)
