"""E4's hash, worked out independently of any service, for the values that the checks send."""

import hashlib
import json
from typing import Any

PADDING = " \t\r\n\u3000\ufeff"  # as much of JavaScript's trim set as the checks use


def canonical_hash(value: Any) -> str:
    text = json.dumps(_normalised(value), ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def _normalised(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _normalised(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return sorted(map(_normalised, value), key=lambda item: item["id"] if isinstance(item, dict) else "")
    return value.strip(PADDING) if isinstance(value, str) else value
