"""The [shadow] table of a target file, which is also the shape of a pack's shadow/shadow.yaml."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue

from feynman_harness.documents import AnyCase, Document, Text

Kind = Literal["value", "type", "reference", "format", "added", "removed", "order", "split"]
ROOTS = ("response", "db", "model", "callbacks", "calls")


def _place(value: str) -> str:
    if not value.startswith(ROOTS):
        raise ValueError(f"must begin with one of {', '.join(ROOTS)}, as in db.orders.total")
    return value


OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Places = Annotated[list[Annotated[Text, AfterValidator(_place)]], OneOrMore]


class Expected(Document):
    """A difference that is allowed, and that must occur. Each key that is set narrows it."""

    clause: Text
    where: Places = Field(min_length=1)
    change: Annotated[list[Annotated[Kind, AnyCase]], OneOrMore] = []
    old: JsonValue = None
    new: JsonValue = None
    request: Text = "*"
    cases: Text = "*"
    """The names of the cases in which it may occur. A case with no name is not excluded."""
    new_status: int | None = None
    reason: str = ""


class Shadow(Document):
    old: Text | None = None
    new: Text | None = None
    traffic: Text | None = None
    replies: Text | None = None
    until: Annotated[list[Text], OneOrMore] = []
    quiet_seconds: float | None = Field(default=None, gt=0, le=3600)
    ignore: Places = []
    expected: list[Expected] = []
