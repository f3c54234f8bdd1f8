"""The shape of a target file. docs/target-file.md describes each key."""

import json
import re
from collections import Counter
from datetime import date
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    PrivateAttr,
    ValidationInfo,
    model_validator,
)

from feynman_harness.channels.http.dialects.completion import ToolCall
from feynman_harness.channels.http.model import Reply
from feynman_harness.channels.http.upstream import Route
from feynman_harness.documents import AnyCase, Document, Text
from feynman_harness.errors import UsageError, suggest
from feynman_harness.target import placeholders
from feynman_harness.target.request import Request as Request
from feynman_harness.target.request import as_text, hostless_path, known_method
from feynman_harness.target.shadow_spec import OneOrMore, Shadow


def _probe(value: str) -> str:
    match value.split():
        case [method, path] if path.startswith("/"):
            return f"{known_method(method)} {hostless_path(path)}"
    raise ValueError('must be a method and a path, such as "GET /health"')


def _template(value: str, info: ValidationInfo) -> str:
    """The context is the whole file, in which each upstream adds a placeholder."""
    upstreams = info.context.get("upstreams") if isinstance(info.context, dict) else None
    urls = [f"{name}_url" for name in upstreams] if isinstance(upstreams, dict) else []
    return placeholders.check(value, (*placeholders.KNOWN, *urls))


def _upstream_name(value: str) -> str:
    if not re.fullmatch(r"[A-Za-z]\w*", value, re.ASCII):
        raise ValueError("an upstream's name is a letter and then letters, digits or '_'")
    if value in ("database", "redis", "callback", "callbacks"):
        raise ValueError("the harness uses this name itself. Choose another")
    return value


def _route_path(value: str) -> str:
    if "?" in value:
        raise ValueError("must have no query: replies are chosen by method and path. `*` stands for an id")
    return hostless_path(value)


def _token_command(value: str) -> str:
    return placeholders.check(value, (*placeholders.KNOWN, "user"))


Template = Annotated[str, BeforeValidator(as_text), AfterValidator(_template)]
Command = Annotated[Text, AfterValidator(_template)]
Probe = Annotated[Text, AfterValidator(_probe)]
ClauseId = Annotated[Text, Field(pattern=r"^\w[\w.-]*$")]
HeaderName = Annotated[str, Field(pattern=r"^[\w!#$%&'*+.^`|~-]+$")]
HeaderValue = Annotated[str, Field(pattern=r"^[^\x00\r\n]*$"), BeforeValidator(as_text)]
VariableName = Annotated[str, Field(pattern=r"^[^=\x00]+$")]


class Variant(Document):
    """Overrides of [service]. `env` and `roles` are merged; the other keys replace."""

    setup: list[Command] = []
    seed: list[Text] = []
    start: list[Command] = Field(default=[], min_length=1)
    roles: dict[str, Command] = {}
    ready: Probe = "GET /"
    env: dict[VariableName, Template] = {}
    superuser: bool = False


class Service(Variant):
    start: list[Command] = Field(min_length=1)
    ready: Probe

    def overlaid(self, variant: Variant) -> "Service":
        changes = {key: getattr(variant, key) for key in variant.model_fields_set}
        changes |= {"env": self.env | variant.env, "roles": self.roles | variant.roles}
        return self.model_copy(update=changes)

    def uses(self, placeholder: str) -> bool:
        texts = (*self.setup, *self.start, *self.roles.values(), *self.env.values())
        return any(placeholder in placeholders.names_in(text) for text in texts)


class Auth(Document):
    """How to get a user's token: sign an HS256 JWT with a secret, or run a command that prints one."""

    jwt_secret: Template | None = None
    claims: dict[str, JsonValue] = {}
    command: Annotated[Text, AfterValidator(_token_command)] | None = None
    header: Text = "Authorization"
    prefix: str = "Bearer "

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.jwt_secret is not None and self.command is not None:
            raise ValueError("set jwt_secret or command, not both")
        return self


class Operation(Document):
    name: Text
    request: Request
    given: list[Request] = []
    """Requests that make the state which the operation needs. No fault is injected into them."""
    until: Text | None = None
    races_itself: bool = True

    @model_validator(mode="after")
    def _uses_only_what_was_captured(self) -> Self:
        captured: tuple[str, ...] = ()
        for request in (*self.given, self.request):
            request.check_placeholders(captured)
            captured += tuple(request.capture)
        return self


class Rule(Document):
    id: ClauseId
    says: Text
    never: Text
    operations: Annotated[list[Text], OneOrMore] = []
    """It is judged only where one of these takes part. Empty means everywhere."""
    when: Annotated[Literal["always", "settled"], AnyCase] = "always"
    advice: Text = "Make the writes that this rule ties together one transaction, or one guarded statement."


class Race(Document):
    """Two requests, or two workers that want one operation's background work."""

    operations: tuple[Text, Text] | None = None
    workers: Text | None = None
    preemptions: int = Field(default=1, ge=1, le=4)
    may_block: bool = True

    @property
    def name(self) -> str:
        return " against ".join(self.operations) if self.operations else f"workers of {self.workers}"

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if (self.operations is None) == (self.workers is None):
            raise ValueError('set either operations = ["a", "b"] or workers = "a"')
        if self.operations and not self.may_block:
            raise ValueError("may_block is for a race of workers")
        return self


class ScriptedToolCall(Document):
    name: Text
    arguments: dict[str, JsonValue] = {}


class ModelReply(Document):
    when: str = ""
    """Text that the prompt must contain. The first reply that matches is used."""
    content: str | dict[str, JsonValue] | None = None
    tool_calls: list[ScriptedToolCall] = []

    def as_reply(self) -> Reply:
        return Reply(
            self.content, tool_calls=[ToolCall(call.name, call.arguments) for call in self.tool_calls]
        )

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.content is None and not self.tool_calls:
            raise ValueError("set content, tool_calls or both")
        return self


class UpstreamReply(Document):
    method: Annotated[Text, AfterValidator(known_method)]
    path: Annotated[Text, AfterValidator(_route_path)]
    status: int = Field(default=200, ge=200, le=599)
    json_body: JsonValue = Field(default=None, alias="json")
    body: str | None = None
    headers: dict[HeaderName, HeaderValue] = {}

    def as_route(self) -> Route:
        is_json = self.json_body is not None
        headers = {"content-type": "application/json" if is_json else "text/plain; charset=utf-8"}
        headers |= {name.lower(): value for name, value in self.headers.items()}
        body = json.dumps(self.json_body) if is_json else self.body or ""
        return Route(self.method, self.path, self.status, headers, body)

    @model_validator(mode="after")
    def _has_one_body(self) -> Self:
        if self.json_body is not None and self.body is not None:
            raise ValueError("set json or body, not both")
        return self


class Upstream(Document):
    replies: list[UpstreamReply] = []


class Migration(Document):
    old: Text | None = None
    new: Text | None = None
    command: Annotated[list[Command], OneOrMore] = []
    online: bool = True


class Waiver(Document):
    clause: Annotated[
        list[Text], BeforeValidator(lambda v: [v] if isinstance(v, str) else v), Field(min_length=1)
    ]
    """Ids, or patterns with `*`."""
    owner: Text
    reason: Text
    expires: date


class Target(Document):
    name: Text
    contracts: list[Text] = []
    conventions: bool = False
    driver: Text | None = None
    traffic: Text | None = None
    requests_per_second: float | None = Field(default=None, gt=0)
    patience_seconds: float = Field(default=60, gt=0, le=86400)
    background_seconds: float | None = Field(default=None, gt=0, le=86400)
    budget_seconds: float = Field(default=480, gt=0)
    bookkeeping: Annotated[list[Text], OneOrMore] = []
    service: Service
    variants: dict[str, Variant] = {}
    auth: Auth = Auth()
    operations: list[Operation] = []
    races: list[Race] = []
    rules: list[Rule] = []
    relations: dict[str, Text] = {}
    packs: dict[str, dict[str, JsonValue]] = {}
    model_replies: list[ModelReply] = []
    upstreams: dict[Annotated[str, AfterValidator(_upstream_name)], Upstream] = {}
    shadow: Shadow = Shadow()
    migration: Migration | None = None
    waivers: list[Waiver] = []

    _path: Path = PrivateAttr()

    @property
    def path(self) -> Path:
        return self._path

    @property
    def folder(self) -> Path:
        return self._path.parent

    def rules_for(self, *operations: str) -> list[Rule]:
        return [rule for rule in self.rules if not rule.operations or set(rule.operations) & set(operations)]

    def service_for(self, *variants: str | None) -> Service:
        service = self.service
        for name in filter(None, variants):
            if name not in self.variants:
                raise UsageError(f"{self.path} has no variant '{name}'. {suggest(name, self.variants)}")
            service = service.overlaid(self.variants[name])
        return service

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        names = [operation.name for operation in self.operations]
        for name, count in Counter(names).items():
            if count > 1:
                raise ValueError(f"operations: the name '{name}' is used {count} times")
        for name in (name for race in self.races for name in race.operations or [race.workers or ""]):
            if name not in names:
                raise ValueError(f"races: there is no operation '{name}'. {suggest(name, names)}")
        return self
