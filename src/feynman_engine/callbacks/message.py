"""An inbound message, decoded as the protocol's Go service decodes it."""

import re
from dataclasses import asdict, dataclass
from datetime import datetime

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, field_validator

from feynman_engine.callbacks.refusals import Reason, Refusal
from feynman_engine.text import is_storable

CHANNELS = ("telegram", "discord", "wechat", "widget", "sub2api", "newapi")
_MAX_CHARACTERS = {"open_id": 64, "message_id": 128}

# Unicode's White_Space, which is neither Python's set nor JavaScript's.
_WHITE_SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", re.ASCII)


def trim_space(text: str | None) -> str:
    return (text or "").strip(_WHITE_SPACE)


@dataclass(frozen=True)
class Message:
    """What was not given is "". Only `message_id` is untrimmed."""

    message_id: str
    channel: str
    open_id: str
    user_id: str
    content: str
    content_type: str
    reply_to: str


class WebhookBody(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    message_id: str | None = None
    channel: str | None = None
    open_id: str | None = None
    user_id: str | None = None
    content: str | None = None
    content_type: str | None = None
    reply_to: str | None = None
    timestamp: str | None = None

    @field_validator("timestamp")
    @classmethod
    def _check_timestamp(cls, text: str | None) -> str | None:
        if text is not None and not (_RFC_3339.fullmatch(text) and datetime.fromisoformat(text)):
            raise ValueError("must be an RFC 3339 time with a zone")
        return text


_BODY: TypeAdapter[WebhookBody | None] = TypeAdapter(WebhookBody | None)


def parse_message(raw: bytes, path_channel: str = "") -> Message:
    """Raises Refusal, naming the field."""
    try:
        body = _BODY.validate_json(raw) or WebhookBody()
    except ValidationError as invalid:
        first = invalid.errors(include_input=False)[0]
        field = str(first["loc"][0])[:100] if first["loc"] else "body"
        raise Refusal(Reason.BAD_BODY, f"{field}: {first['msg'].removeprefix('Value error, ')}") from None
    message = Message(
        message_id=body.message_id or "",
        channel=trim_space(path_channel) or trim_space(body.channel),
        open_id=trim_space(body.open_id),
        user_id=trim_space(body.user_id),
        content=trim_space(body.content),
        content_type=trim_space(body.content_type),
        reply_to=trim_space(body.reply_to),
    )
    if not (message.channel and message.open_id and message.content):
        raise Refusal(Reason.INCOMPLETE)
    if message.channel not in CHANNELS:
        raise Refusal(Reason.BAD_BODY, f"channel: must be one of {', '.join(CHANNELS)}")
    for field, text in asdict(message).items():
        if not is_storable(text):
            raise Refusal(Reason.BAD_BODY, f"{field}: must not contain U+0000")
        if len(text) > (limit := _MAX_CHARACTERS.get(field, len(text))):
            raise Refusal(Reason.BAD_BODY, f"{field}: must have at most {limit} characters")
    return message
