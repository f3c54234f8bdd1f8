"""The canonical text of a JSON value and its hash (M-AI-05 §3.4, E4).

The text is what `JSON.stringify` writes for the normalised value, so a port in JavaScript gets the same hash.
"""

import hashlib
import json
import math
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from feynman_engine.text import join_surrogates, trim, utf16_key

_SURROGATE = re.compile("[\ud800-\udfff]")


def canonical_hash(value: object) -> str:
    """SHA-256 of the canonical text, in hex."""
    return hashlib.sha256(canonical_text(value).encode()).hexdigest()


def canonical_text(value: object) -> str:
    """Compact JSON with sorted keys, no null members, trimmed strings, and arrays in order of their ids."""
    match value:
        case str():
            return _quote(trim(value))
        case None | bool():
            return json.dumps(value)
        case int() | float():
            return _number(float(value))
        case datetime() if value.tzinfo is not None:
            return _quote(value.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))
        case Mapping():
            keys = sorted((key for key in value if value[key] is not None), key=utf16_key)
            return "{" + ",".join(f"{_quote(key)}:{canonical_text(value[key])}" for key in keys) + "}"
        case list() | tuple():
            return "[" + ",".join(map(canonical_text, _in_business_order(value))) + "]"
    raise TypeError(f"this {type(value).__name__} has no canonical form: give JSON values or zoned times")


def _in_business_order(items: Sequence[Any]) -> Sequence[Any]:
    """Sort by `id` when every item has one. The sort is stable: equal ids keep their order."""
    if all(isinstance(item, Mapping) and isinstance(item.get("id"), str) for item in items):
        return sorted(items, key=lambda item: utf16_key(trim(item["id"])))
    return items


def _quote(text: str) -> str:
    quoted = json.dumps(text, ensure_ascii=False)
    if _SURROGATE.search(quoted) is None:
        return quoted
    return _SURROGATE.sub(lambda lone: f"\\u{ord(lone[0]):04x}", join_surrogates(quoted))


def _number(number: float) -> str:
    """ECMAScript's Number::toString. Python finds the same digits but switches to exponents elsewhere."""
    if not math.isfinite(number):
        raise ValueError(f"{number} is not a JSON number")
    if number == 0:
        return "0"
    digits = Decimal(repr(number)).normalize()
    return format(digits, "f" if 1e-6 <= abs(number) < 1e21 else "e")
