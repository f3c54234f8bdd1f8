"""A request as a target file or a pack declares it. docs/traffic.md describes each key."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Self

import jmespath
from jmespath.exceptions import JMESPathError
from pydantic import AfterValidator, Base64Bytes, BeforeValidator, Field, JsonValue, model_validator

from feynman_harness.documents import Document, Text
from feynman_harness.errors import suggest
from feynman_harness.target import placeholders

METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
CAPTURE_SOURCE = re.compile(r"(header|cookie|field|regex):\s*(.+)", re.IGNORECASE | re.DOTALL)


def as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool | int | float) else value


def known_method(value: str) -> str:
    if value.upper() not in METHODS:
        raise ValueError(f"unknown method. {suggest(value, METHODS)}")
    return value.upper()


def hostless_path(value: str) -> str:
    if not value.startswith("/") or value.startswith("//"):
        raise ValueError("must be a path that begins with one '/', without a host")
    return value


def split_capture(expression: str) -> tuple[str, str]:
    """Where to look, and for what: `header:Location` gives both, and anything else is a path into JSON."""
    if match := CAPTURE_SOURCE.fullmatch(expression):
        return match[1].lower(), match[2]
    return "json", expression.removeprefix("$").removeprefix(".") or "@"


def _capture(expression: str) -> str:
    source, name = split_capture(expression)
    try:
        if source == "json":
            jmespath.compile(name)
        elif source == "regex":
            re.compile(name)
    except re.error as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    except JMESPathError:
        raise ValueError(
            'must be a path into the JSON answer, such as "items[0].id", or begin with header:, cookie:, '
            "field: or regex:"
        ) from None
    return expression


def _path(value: str) -> str:
    return value if placeholders.PATTERN.match(value) else hostless_path(value)


Scalar = Annotated[str, BeforeValidator(as_text)]


class Upload(Document):
    filename: Text
    content: str = ""
    base64: Base64Bytes | None = None
    content_type: Text | None = None


class Body(Document):
    json_body: JsonValue = Field(default=None, alias="json")
    body: str | None = None
    form: dict[str, Scalar | list[Scalar]] | None = None
    multipart: dict[str, Scalar | Upload | list[Scalar | Upload]] | None = None

    @model_validator(mode="after")
    def _has_one_body(self) -> Self:
        bodies = {"json": self.json_body, "body": self.body, "form": self.form, "multipart": self.multipart}
        if len(named := [key for key, value in bodies.items() if value is not None]) > 1:
            raise ValueError(f"set {named[0]} or {named[1]}, not both")
        return self


class Request(Body):
    method: Annotated[Text, AfterValidator(known_method)] = "GET"
    path: Annotated[Text, AfterValidator(_path)]
    headers: dict[str, Scalar] = {}
    user: Text | None = None
    """Sent with this user's cookies and token. The token is made as [auth] says."""
    capture: dict[
        Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")], Annotated[Text, AfterValidator(_capture)]
    ] = {}
    """Names for values in the answer. Later requests of the operation use them as {placeholders}."""

    def check_placeholders(self, captured: tuple[str, ...]) -> None:
        """Until something is captured, braces are plain text."""
        if not captured:
            hostless_path(self.path)
            return
        for text in _strings([self.path, self.headers, self.json_body, self.body, self.form, self.multipart]):
            placeholders.check(text.replace("\0", ""), captured)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _strings(item)
