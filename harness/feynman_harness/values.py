"""JSON values read without loss, and the parts of them that a service generates."""

import hashlib
import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterable
from datetime import UTC, datetime
from decimal import Decimal
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Any, NamedTuple

import httpx
import inflection
from httpx_sse import EventSource

MAX_DEPTH = 128
EVENT_STREAM = "text/event-stream"

UUID = "-".join(f"[0-9a-fA-F]{{{length}}}" for length in (8, 4, 4, 4, 12))
ISO_TIME = r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d(?::?\d\d)?)?"
HTTP_TIME = r"[A-Z][a-z]{2}, \d\d [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d GMT"

_iso_time = re.compile(ISO_TIME, re.ASCII).fullmatch
_http_time = re.compile(HTTP_TIME, re.ASCII).fullmatch
_id_name = re.compile(r"(.*?)(?:(?:^|[_-])(?i:ids?)|(?<=[a-z0-9])(?:Id|ID)s?)").fullmatch


class TooDeep(ValueError):
    def __init__(self) -> None:
        super().__init__(f"nested more than {MAX_DEPTH} levels deep")


class Instant(NamedTuple):
    seconds: float
    style: str
    """How it was written. A client that parses one style may not parse another."""
    resolution: float
    """What its last digit is worth, in seconds."""

    @property
    def precise(self) -> bool:
        return self.resolution < 1


def parse_json(text: str) -> Any:
    """Unlike orjson, this keeps long integers and decimals apart that a double would merge."""
    try:
        value = _decode(text)
    except RecursionError:
        raise TooDeep from None
    if text.count("{") + text.count("[") > MAX_DEPTH:
        _check_depth(value)
    return value


def parse_body(content: bytes) -> Any:
    """JSON if it is JSON, else text, else a digest."""
    try:
        text = content.decode()
    except UnicodeDecodeError:
        return {"bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()}
    try:
        return parse_json(text)
    except ValueError:
        return text


def parse_answer(content: bytes, content_type: str) -> Any:
    """Like `parse_body`, but a stream of server-sent events becomes the list that a browser would see."""
    if EVENT_STREAM not in content_type.lower():
        return parse_body(content)
    stream = httpx.Response(
        200, headers={"content-type": EVENT_STREAM}, content=content.removeprefix(BOM_UTF8)
    )
    return [
        {"event": event.event, "data": parse_body(event.data.encode())}
        | ({"id": event.id} if event.id else {})
        for event in EventSource(stream).iter_sse()
        if event.data or event.event != "message"
    ]


def to_json(value: Any) -> str:
    """The inverse of `parse_json`."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{to_json(key)}: {to_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(to_json, value)) + "]"
    if isinstance(value, Decimal):
        return str(value)
    # UTF-8 cannot hold half a surrogate pair, and the escape that replaces it is JSON's own.
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


def instant(text: str) -> Instant | None:
    if not 19 <= len(text) <= 35:
        return None
    try:
        if match := _iso_time(text):
            moment = datetime.fromisoformat(text)
            # A time with no zone is read as UTC on both sides, so their distance is right anyway.
            seconds = (moment if match[3] else moment.replace(tzinfo=UTC)).timestamp()
            return Instant(seconds, match[1] + (match[3] or ""), 0.1 ** len((match[2] or ".")[1:7]))
        if _http_time(text):
            return Instant(parsedate_to_datetime(text).timestamp(), "http", 1)
    except ValueError:
        pass
    return None


def epoch_instant(number: float | Decimal) -> Instant | None:
    """The number as a Unix time between 2020 and 2096, in whichever unit puts it there."""
    for per_second in (1, 10**3, 10**6, 10**9):
        if 1_600_000_000 * per_second < number < 4_000_000_000 * per_second:
            resolution = 1e-3 if per_second == 1 and number % 1 else max(1 / per_second, 1e-6)
            return Instant(float(number) / per_second, str(per_second), resolution)
    return None


def unix_time(value: Any) -> float | None:
    """The moment that a JSON value names, as text or as a number, if it names one."""
    if isinstance(value, str):
        moment = instant(value)
    else:
        moment = epoch_instant(value) if type(value) in (int, float, Decimal) else None
    return moment.seconds if moment else None


@lru_cache(maxsize=4096)
def id_subject(name: str) -> str | None:
    """What a field called `orderId` or `order_ids` identifies; "" for `id`; None for any other name."""
    match = _id_name(name)
    return noun(match[1]) if match else None


@lru_cache(maxsize=4096)
def noun(name: str) -> str:
    """One spelling for `OrderLine`, `order_lines` and `order-lines`, and one for `person` and `people`."""
    singular = inflection.singularize(re.sub(r"[\W_]", "", name).lower())
    # The rules make `cach` of `caches`, and `cooky` of `cookies`.
    return re.sub("ie$", "y", singular).removesuffix("e")


@lru_cache(maxsize=4096)
def is_plural(word: str) -> bool:
    return inflection.singularize(word) != word


def words_of(name: str) -> list[str]:
    """`parentOrderId` and `parent_order[id]` both give parent, order and id."""
    return re.findall(r"[^\W_]+", inflection.underscore(name))


def _exact_number(text: str) -> float | Decimal:
    number = float(text)
    return number if repr(number) == text or Decimal(repr(number)) == Decimal(text) else Decimal(text)


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


_decode = json.JSONDecoder(parse_float=_exact_number, parse_constant=_refuse_constant, strict=True).decode


def _check_depth(value: Any) -> None:
    level: Iterable[Any] = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return
        level = [item for one in containers for item in (one.values() if isinstance(one, dict) else one)]
    raise TooDeep
