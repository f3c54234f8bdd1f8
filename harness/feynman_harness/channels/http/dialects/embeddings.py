"""OpenAI's embeddings. They need no script: a vector follows from its text, and shared words bring two near."""

import base64
import math
import re
import struct
import zlib
from typing import Any

from feynman_harness.channels.http.dialects.completion import Json

DIMENSIONS = {"text-embedding-3-large": 3072}
USUAL_DIMENSIONS, MOST_DIMENSIONS = 1536, 16_384


def prompt(request: Json) -> list[Any]:
    """One entry for each vector: a text, or a list of tokens."""
    given = request["input"]
    return [given] if isinstance(given, str) or isinstance(given[0], int) else list(given)


def whole(request: Json) -> Json:
    size = request.get("dimensions") or DIMENSIONS.get(request.get("model", ""), USUAL_DIMENSIONS)
    if not 0 < size <= MOST_DIMENSIONS:
        raise ValueError(f"dimensions must be from 1 to {MOST_DIMENSIONS}")
    texts = [re.findall(r"\w+", str(text).lower()) or [""] for text in prompt(request)]
    is_packed = request.get("encoding_format") == "base64"
    data = [
        {"object": "embedding", "index": index, "embedding": _vector(words, size, is_packed)}
        for index, words in enumerate(texts)
    ]
    usage = dict.fromkeys(("prompt_tokens", "total_tokens"), sum(map(len, texts)))
    return {"object": "list", "model": request.get("model", ""), "data": data, "usage": usage}


def _vector(words: list[str], size: int, is_packed: bool) -> str | tuple[float, ...]:
    counts = [0] * size
    for word in words:
        counts[zlib.crc32(word.encode()) % size] += 1
    length = math.hypot(*counts)
    packed = struct.pack(f"<{size}f", *(count / length for count in counts))
    return base64.b64encode(packed).decode() if is_packed else struct.unpack(f"<{size}f", packed)
