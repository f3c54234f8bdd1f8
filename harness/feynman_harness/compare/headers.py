"""The headers that a client or an upstream acts on, in one spelling. Those that tell frameworks apart go."""

import hmac
import re
from base64 import b64encode
from collections.abc import Iterable
from email.utils import format_datetime, parsedate_to_datetime
from typing import Any

# The connection, the software at its ends, tracing, and timing.
INCIDENTAL = re.compile(
    r"connection|keep-alive|te|trailer|transfer-encoding|expect|host|via|alt-svc|date|age|status"
    r"|content-(length|encoding)|accept(-encoding|-charset|-ranges)?|server|user-agent|sec-fetch-.*"
    r"|x-(powered-by|aspnet(mvc)?-version|generator|application-context|stainless-.*)"
    r"|server-timing|x-(runtime|(response|process)-time)"
    r"|trace(parent|state|response)|baggage|b3|sentry-trace|x-(b3|datadog)-.*|x-amzn-trace-id"
    r"|(x-)?(request|correlation|trace)-id"
)
SETS = re.compile(r"cache-control|vary|allow|access-control-(allow-(methods|headers)|expose-headers)")
DIRECTIVES = re.compile(r"content-security-policy|strict-transport-security")


def meaningful(headers: Iterable[tuple[str, str]], own_url: str = "") -> dict[str, Any]:
    """`own_url` is taken out, since one framework links to itself by path and another by URL."""
    kept: dict[str, Any] = {}
    for written, text in headers:
        name, value = written.lower(), text.strip().replace(own_url, "")
        if name == "set-cookie":
            cookie, attributes = _cookie(value)
            kept.setdefault(name, {})[cookie] = attributes
        elif not INCIDENTAL.fullmatch(name):
            kept[name] = f"{kept[name]}, {value}" if name in kept else value
    return {name: value for name, text in kept.items() if (value := _spelt(name, text))}


def with_signatures_checked(headers: dict[str, Any], body: bytes, secret: str) -> dict[str, Any]:
    """Puts words in place of each valid HMAC-SHA256. As it stands it would be noise, and so would a wrong one."""
    texts = {name: value for name, value in headers.items() if isinstance(value, str)}
    signed = {"the body": b""}
    for stamp in re.findall(r"\b[0-9]{10}(?:[0-9]{3})?\b", " ".join(texts.values())):
        signed["the time and the body"] = f"{stamp}.".encode()
        signed["the id, the time and the body"] = f"{texts.get('webhook-id')}.{stamp}.".encode()
    for what, start in signed.items():
        digest = hmac.digest(secret.encode(), start + body, "sha256")
        for spelling, form in ((digest.hex(), "hex"), (b64encode(digest).decode(), "base64")):
            texts = {
                name: text.replace(spelling, f"(signs {what}, in {form})") for name, text in texts.items()
            }
    return headers | texts


def _spelt(name: str, value: Any) -> Any:
    if SETS.fullmatch(name):
        items = {item.strip().lower() for item in value.split(",")}
        return ", ".join(sorted(items - {"accept-encoding", ""}))
    if DIRECTIVES.fullmatch(name):
        return "; ".join(sorted(filter(None, map(str.strip, value.split(";")))))
    if name == "content-type":
        charset = re.search(r'charset="?(?!"?utf-?8)([\w-]+)', value.lower())
        return value.partition(";")[0].strip().lower() + (f"; charset={charset[1]}" if charset else "")
    if (
        name == "etag"
    ):  # a digest of the bytes, which may be spaced otherwise; Express adds a weak one unasked
        return "" if value.startswith("W/") else "(a strong tag)"
    return "" if (name, value) == ("accept-language", "*") else value


def _cookie(line: str) -> tuple[str, dict[str, Any]]:
    pair, *rest = line.split(";")
    name, _, value = pair.partition("=")
    split = (attribute.strip().partition("=") for attribute in rest if attribute.strip())
    attributes: dict[str, Any] = {key.lower(): text if equals else True for key, equals, text in split}
    for key in attributes.keys() & {"samesite", "domain"}:
        attributes[key] = str(attributes[key]).lower().removeprefix(".")
    expires = attributes.pop("expires", None)
    if expires and "max-age" not in attributes:  # which wins, and some frameworks send both
        try:
            attributes["expires"] = format_datetime(parsedate_to_datetime(str(expires)), usegmt=True)
        except ValueError:
            attributes["expires"] = expires
    return name.strip(), {"value": value.strip().strip('"'), **attributes}
