"""A running target with everything around it: its database, its fakes and its processes."""

import os
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from http.cookiejar import CookieJar, DefaultCookiePolicy
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import unquote, urlsplit

import httpx
import jwt

from feynman_harness.channels.http.calls import MODEL, OutboundCall
from feynman_harness.channels.http.model import ScriptedModel
from feynman_harness.channels.http.sink import CallbackSink
from feynman_harness.channels.http.upstream import ScriptedUpstream
from feynman_harness.channels.redis.proxy import RedisProxy
from feynman_harness.channels.redis.store import RedisStore
from feynman_harness.channels.step import Channel
from feynman_harness.errors import (
    Inconclusive,
    NotSupported,
    ServiceDied,
    StartError,
    UsageError,
    WaitTimeout,
)
from feynman_harness.masking import Secrets
from feynman_harness.ports import LOOPBACK, is_listening, reserved_port
from feynman_harness.postgres.changes import Store
from feynman_harness.postgres.database import Database
from feynman_harness.process import Process
from feynman_harness.target import placeholders
from feynman_harness.target.redis import private_redis
from feynman_harness.target.service_process import ServiceProcess
from feynman_harness.target.spec import Service, Target
from feynman_harness.waiting import wait_for

if TYPE_CHECKING:
    from feynman_harness.channels.postgres.proxy import Proxy

T = TypeVar("T")

TOKEN_SECONDS = 24 * 3600
START_SECONDS = 120
EXIT_SECONDS = 3
MOST_GAPS_NAMED = 5
# Requests that leave evenly do not arrive evenly, so exactly the declared rate would trip a sliding window.
RATE_MARGIN = 1.25
LIKELY_MISTAKES = {
    0: "It must stay in the foreground. A command that runs once belongs in `setup`.",
    126: "The command is not executable.",
    127: "The command was not found. Commands run in the target file's folder, with the caller's PATH.",
}


class Stack:
    """Made by `Lab.launch`. Teardown runs backwards: processes, then proxy and fakes, then the database."""

    def __init__(
        self,
        target: Target,
        service: Service,
        db: Database,
        folder: Path,
        secrets: Secrets,
        teardown: ExitStack,
        wire: "Proxy | None",
        chance: Random,
    ) -> None:
        self.target = target
        self.service = service
        self.db = db
        self.secrets = secrets
        self.processes: list[ServiceProcess] = []
        """Every process so far, ended ones too, whose logs are still evidence."""
        self.token_source: Callable[[str], str] | None = None
        self.death_is_known = False
        """Whether a process's death has been reported, or is somebody's to report."""
        self.channels: list[Channel] = [wire] if wire else []
        """Those whose steps a gate can hold and break."""
        self.stores: list[Store] = []
        """Where the service keeps state besides PostgreSQL."""
        self.outbound: list[OutboundCall] = []
        """The calls to every upstream, in order of arrival. Whoever reads them may take them out."""
        self.redis_wire: RedisProxy | None = None
        self._wire = wire
        self._folder = folder
        self._teardown = teardown
        self._tokens: dict[str, str] = {}
        self._pace = threading.Lock()
        self._last_request = 0.0
        routes = {name: [reply.as_route() for reply in up.replies] for name, up in target.upstreams.items()}
        self.model = teardown.enter_context(ScriptedModel(self.outbound, routes.pop(MODEL, [])))
        self.model.needs_replies = not target.contracts
        self.sink = teardown.enter_context(CallbackSink(self.outbound))
        self.upstreams = [
            teardown.enter_context(ScriptedUpstream(name, self.outbound, routes[name], chance))
            for name in routes
        ]
        """Those that the target file scripts, besides the model and the callback receiver."""
        self.channels += [self.model, self.sink, *self.upstreams]
        self.port = teardown.enter_context(reserved_port())
        self.values = self._placeholder_values()
        """What each {placeholder} stands for in this stack."""
        self.url = f"http://{LOOPBACK}:{self.port}"
        self.http = teardown.enter_context(
            httpx.Client(
                base_url=self.url,
                timeout=target.patience_seconds,
                trust_env=False,
                # It keeps no cookie, since one jar would sign every user in as the last one.
                cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
                verify=False,  # plain HTTP on loopback; loading certificates would cost 20 ms a stack
                # A kept connection could be closed by the service just as it is reused: a flake.
                limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
                event_hooks={"request": [self._keep_to_declared_rate]},
            )
        )

    @property
    def wire(self) -> "Proxy":
        if self._wire is None:
            raise RuntimeError("This stack has no proxy: launch it with wire=True")
        return self._wire

    @property
    def can_sign_in(self) -> bool:
        return bool(self.target.auth.jwt_secret or self.target.auth.command or self.token_source)

    @property
    def running(self) -> list[ServiceProcess]:
        return [process for process in self.processes if process.exit_status is None]

    def start(
        self, role: str, env: Mapping[str, str] | None = None, *, main_port: bool = False
    ) -> ServiceProcess:
        """Start one of [service.roles], without waiting for it. It gets a {port} of its own unless told."""
        if role not in self.service.roles:
            raise NotSupported(f"The target has no separate '{role}' process. Add one under [service.roles].")
        port = self.port if main_port else self._teardown.enter_context(reserved_port())
        return self.spawn(self.service.roles[role], port=port, env=env)

    def spawn(
        self, command: str, *, port: int | None = None, env: Mapping[str, str] | None = None
    ) -> ServiceProcess:
        process = self._shell(command, port or self.port, env or {})
        self.processes.append(process)
        return process

    def restart(
        self, *processes: ServiceProcess, env: Mapping[str, str] | None = None
    ) -> list[ServiceProcess]:
        """Kill these, if they still run, start them again with `env` added, and wait until ready."""
        for old in processes:
            old.kill()
        new = [self.spawn(old.command, port=old.port, env={**old.env, **(env or {})}) for old in processes]
        if any(process.port == self.port for process in new):
            self.wait_until_ready()
        return new

    def run(self, command: str, **values: str) -> str:
        """Run a command to its end, in the service's environment, and return what it printed."""
        with self._shell(command, self.port, {}, values) as process:
            try:
                status = process.wait(max(START_SECONDS, self.target.patience_seconds))
            except WaitTimeout:
                raise StartError(
                    f"It does not end. A server belongs in `start`: {process.describe()}"
                ) from None
            if status:
                raise StartError(_post_mortem(process))
            return process.log()

    def wait_until_ready(self, port: int | None = None) -> None:
        method, path = self.service.ready.split()
        port = port or self.port
        last_answer = "nothing listens on {port} at 127.0.0.1"
        if not self.service.uses("port"):
            last_answer += '. Tell the service its port, as in env = { PORT = "{port}" }'

        def is_ready() -> bool:
            nonlocal last_answer
            for process in self.processes:
                if process.died:
                    self.death_is_known = True
                    raise StartError(_post_mortem(process))
            if not is_listening(port):
                return False
            try:
                response = self.http.request(method, f"http://{LOOPBACK}:{port}{path}")
            except httpx.TransportError as error:
                last_answer = f"the request failed ({error})"
                return False
            last_answer = f"the answer is {response.status_code}. Check `ready` in the target file"
            return response.is_success

        try:
            wait_for(is_ready, "the service", self.target.patience_seconds)
        except WaitTimeout:
            raise StartError(
                f"`{self.service.ready}` did not succeed within {self.target.patience_seconds:g} s "
                f"(patience_seconds): {last_answer}.\n{self.describe()}"
            ) from None

    def wait(self, condition: Callable[[], T | None], what: str, seconds: float | None = None) -> T:
        """Wait for the condition's first true value. Fails at once if a process dies meanwhile."""
        __tracebackhide__ = True

        def while_alive() -> T | None:
            self.check_alive()
            return condition()

        return wait_for(while_alive, what, seconds or self.target.patience_seconds)

    def check_alive(self) -> None:
        """Raise if a process has died, or if the service has asked an upstream for something unscripted."""
        self._check_scripts()
        for process in self.processes:
            if process.died:
                self.death_is_known = True
                raise ServiceDied(process.describe())

    def blame_death_for(self, error: BaseException) -> None:
        """Raise ServiceDied if that is why a request failed. Sockets close just before the exit shows."""
        self._check_scripts()
        if isinstance(error, httpx.TransportError):
            with suppress(WaitTimeout):
                self.wait(lambda: None, "an exit", EXIT_SECONDS)

    def logs(self) -> str:
        return "\n".join(process.log() for process in self.processes)

    def describe(self) -> str:
        return "\n".join(process.describe() for process in self.processes[-4:])

    def token(self, user: str, **claims: Any) -> str:
        """A token for `user`. `claims` override a JWT's own; None leaves one out."""
        auth = self.target.auth
        if auth.jwt_secret is not None and self.token_source is None:
            payload = {"sub": user, "exp": int(time.time()) + TOKEN_SECONDS, **auth.claims, **claims}
            key = jwt.Key.load(placeholders.fill(auth.jwt_secret, self.values), "HS256")
            return jwt.encode({name: value for name, value in payload.items() if value is not None}, key)
        if claims:
            raise NotSupported("Only `jwt_secret` under [auth] can make a token with chosen claims.")
        if user not in self._tokens:
            self._tokens[user] = self.secrets.add(self._ask_for_token(user))
        return self._tokens[user]

    def credentials(self, user: str, **claims: Any) -> dict[str, str]:
        """The header that authenticates `user`."""
        return {self.target.auth.header: self.target.auth.prefix + self.token(user, **claims)}

    def _check_scripts(self) -> None:
        """The harness's refusal sends the service down a path that proves nothing, whether it passes or fails."""
        if gaps := [gap for upstream in (self.model, *self.upstreams) for gap in upstream.gaps]:
            raise Inconclusive(" ".join(gaps[:MOST_GAPS_NAMED]))

    def _ask_for_token(self, user: str) -> str:
        if self.token_source:
            return self.token_source(user)
        if self.target.auth.command is None:
            raise NotSupported("The check needs a user's token. Set `jwt_secret` or `command` under [auth].")
        lines = self.run(self.target.auth.command, user=user).split()
        if not lines:
            raise UsageError("auth.command printed no token")
        return lines[-1]

    def _shell(
        self, command: str, port: int, env: Mapping[str, str], more_values: Mapping[str, str] | None = None
    ) -> ServiceProcess:
        values = {**self.values, "port": str(port), **(more_values or {})}
        argv, variables = placeholders.shell_command(command, values)
        settings = {
            name: placeholders.fill(text, values) for name, text in {**self.service.env, **env}.items()
        }
        self.secrets.add_from_environment(settings)
        log_path = self._folder / f"{time.monotonic_ns()}.log"
        environment = {**os.environ, **settings, **variables}
        process = ServiceProcess(f"`{command}`", argv, log_path, env=environment, cwd=self.target.folder)
        process.command, process.port, process.env = command, port, env
        return self._teardown.enter_context(process)

    def _placeholder_values(self) -> dict[str, str]:
        url = urlsplit(self.db.service_url)
        if self._wire:
            credentials, at, _ = url.netloc.rpartition("@")
            url = url._replace(
                netloc=f"{credentials}{at}{LOOPBACK}:{self._wire.port}", query="sslmode=disable"
            )
        values = {
            **self.secrets.planted,
            "python": sys.executable,
            "model_url": self.model.url,
            **{f"{upstream.name}_url": upstream.url for upstream in self.upstreams},
            "callback_url": f"{self.sink.url}/callbacks",
            "database_url": f"{url.scheme}://{url.netloc}{url.path}?{url.query}".removesuffix("?"),
            "database_host": url.hostname or "",
            "database_port": str(url.port or 5432),
            "database_name": self.db.name,
            "database_user": unquote(url.username or ""),
            "database_password": unquote(url.password or ""),
        }
        if any(map(self.service.uses, placeholders.REDIS)):
            values |= self._start_redis()
        return values

    def _start_redis(self) -> dict[str, str]:
        url = self._teardown.enter_context(private_redis(self._folder))
        self.stores.append(self._teardown.enter_context(closing(RedisStore(url))))
        if self._wire:
            self.redis_wire = self._teardown.enter_context(RedisProxy(url))
            self.channels.append(self.redis_wire)
            url = self.redis_wire.url
        parts = urlsplit(url)
        return dict(
            zip(placeholders.REDIS, (url, LOOPBACK, str(parts.port), parts.password or ""), strict=True)
        )

    def _keep_to_declared_rate(self, _: httpx.Request) -> None:
        if rate := self.target.requests_per_second:
            with self._pace:
                time.sleep(max(0.0, self._last_request + RATE_MARGIN / rate - time.monotonic()))
                self._last_request = time.monotonic()


def _post_mortem(process: Process) -> str:
    return f"{process.describe()}\n{LIKELY_MISTAKES.get(process.wait(), '')}".rstrip()
