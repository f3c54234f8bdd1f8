"""The protocol's error table."""

from collections.abc import Mapping
from enum import Enum


class Reason(Enum):
    UNSIGNED = (403, "CS_AUTH_4031", "missing webhook signature")
    BAD_TIMESTAMP = (403, "CS_AUTH_4032", "invalid webhook timestamp")
    STALE = (403, "CS_AUTH_4033", "stale webhook request")
    BAD_SIGNATURE = (403, "CS_AUTH_4034", "invalid webhook signature")
    UNREADABLE = (400, "CS_REQ_4004", "unable to read request body")
    RATE_LIMITED = (429, "CS_SES_4002", "message rate limit exceeded")
    NOT_POST = (405, "CS_HTTP_405", "method not allowed")
    NO_SUCH_PATH = (404, "CS_PLATFORM_4040", "platform webhook path not found")
    NO_PLATFORM = (400, "CS_PLATFORM_4001", "platform is required")
    NO_SUCH_PLATFORM = (404, "CS_PLATFORM_4041", "platform adapter not found")
    BAD_BODY = (400, "CS_REQ_4001", "invalid request body")
    INCOMPLETE = (400, "CS_REQ_4002", "channel, open_id and content are required")
    STORAGE = (500, "CS_SYS_5001", "internal server error")


class Refusal(Exception):
    """The protocol fixes each message, so the particular cause travels beside it as `detail`."""

    def __init__(
        self, reason: Reason, detail: str | None = None, headers: Mapping[str, str] | None = None
    ) -> None:
        self.headers = headers
        self.status, self.code, message = reason.value
        self.body = {
            "error": {"code": self.code, "message": message} | ({"detail": detail} if detail else {})
        }
        super().__init__(self.code)
