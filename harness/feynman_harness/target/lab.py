"""The lab: launches a target, any number of times, each on a fresh clone of its migrated database."""

import hashlib
import os
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import httpx
import psycopg

from feynman_harness import documents
from feynman_harness.channels.postgres.proxy import Proxy
from feynman_harness.errors import NotSupported, StartError
from feynman_harness.masking import Secrets
from feynman_harness.postgres.database import Database
from feynman_harness.postgres.server import Server
from feynman_harness.target import placeholders
from feynman_harness.target.pack import Pack, packs_of, relations_of
from feynman_harness.target.spec import Service, Target
from feynman_harness.target.stack import Stack

MAX_SEED_BYTES = 256 * 2**20


class Lab:
    def __init__(
        self,
        target: Target,
        server: Server,
        variant: str | None = None,
        *,
        secrets: Secrets | None = None,
        packs: list[Pack] | None = None,
        scratch: Path | None = None,
    ) -> None:
        self.target = target
        self.server = server
        self.variant = variant
        """The variant under judgement. Any that `launch` names is laid over it."""
        self.packs = packs or packs_of(target)
        self.secrets = secrets or Secrets(placeholders.new_secrets())
        self.secrets.add_from_environment({**os.environ, "POSTGRES": server.url})
        self.secrets.learn(target.model_dump(include={"operations", "races"}))
        self.token_source: Callable[[str], str] | None = None
        self.stacks: list[Stack] = []
        """The stacks that are up now."""
        self.failure_logs: list[str] = []
        """The last words of stacks that an exception took down, kept for the report."""
        self.exchanges: deque[str] = deque(maxlen=12)
        """The latest requests and their statuses, which the report shows as a check's evidence."""
        self._relations = relations_of(target, self.packs)
        self._scratch = scratch
        self._shared: dict[str | None, tuple[Stack, ExitStack]] = {}

    def pack(self, name: str) -> Pack:
        return next(pack for pack in self.packs if pack.name == name)

    def option(self, pack: str, name: str) -> Any:
        """One of a pack's options, as the target sets it under [packs.NAME]."""
        return self.pack(pack).options(self.target)[name]

    def required_option(self, pack: str, name: str) -> Any:
        """As `option`, but the clause is not checked when the target leaves it unset or false."""
        if (value := self.option(pack, name)) is None or value is False:
            says = self.pack(pack).manifest.options[name].says
            raise NotSupported(f"`{name}` is off or unset under [packs.{pack}]: {says}")
        return value

    @contextmanager
    def launch(
        self,
        variant: str | None = None,
        *,
        env: Mapping[str, str] | None = None,
        roles: Sequence[str] | None = None,
        wire: bool = False,
        twin: bool = False,
    ) -> Iterator[Stack]:
        """A ready service of the check's own. It runs `start`, or else `roles`, the first on the main port."""
        service = self.target.service_for(self.variant, variant)
        with ExitStack() as teardown:
            try:
                template = self._template(service, twin)
                db = teardown.enter_context(self.server.database(template, self._relations))
                service = service.model_copy(update={"env": {**service.env, **(env or {})}})
                stack = self._surround(service, db, teardown, wire)
                for command in service.start if roles is None else ():
                    stack.spawn(command)
                for index, role in enumerate(roles or ()):
                    stack.start(role, main_port=index == 0)
                if stack.processes:
                    stack.wait_until_ready()
            except StartError as error:
                error.args = (self.secrets.mask(str(error)),)
                error.fatal = not env
                raise
            self.stacks.append(stack)
            teardown.callback(self.stacks.remove, stack)
            try:
                yield stack
            except Exception as error:
                self.failure_logs.append(stack.describe())
                stack.blame_death_for(error)
                raise
            if not stack.death_is_known:  # "no callback is sent" holds all too well for a dead worker
                stack.check_alive()

    def shared(self, variant: str | None = None) -> Stack:
        """A running service that checks share. They must keep to ids of their own and leave it running."""
        if variant in self._shared:
            stack, teardown = self._shared[variant]
            if len(stack.running) == len(stack.processes):
                return stack
            del self._shared[variant]
            teardown.close()
        teardown = ExitStack()
        stack = teardown.enter_context(self.launch(variant))
        self._shared[variant] = stack, teardown
        return stack

    def shared_stacks(self) -> list[Stack]:
        return [stack for stack, _ in self._shared.values()]

    def last_words(self) -> str:
        """The log tails that bear on a check that has just failed."""
        return "\n".join(self.failure_logs or [stack.describe() for stack in reversed(self.stacks)])

    def close(self) -> None:
        with ExitStack() as all_of_them:
            while self._shared:
                _, (_, teardown) = self._shared.popitem()
                all_of_them.push(teardown)

    def _surround(self, service: Service, db: Database, teardown: ExitStack, wire: bool = False) -> Stack:
        folder = teardown.enter_context(tempfile.TemporaryDirectory(prefix="feynman-", dir=self._scratch))
        proxy = teardown.enter_context(Proxy(db.url)) if wire else None
        stack = Stack(self.target, service, db, Path(folder), self.secrets, teardown, proxy)
        stack.token_source = self.token_source
        stack.http.event_hooks["response"].append(self._note_exchange)
        replies = [
            *self.target.model_replies,
            *(r for pack in self.packs for r in pack.manifest.model_replies),
        ]
        for reply in reversed(replies):
            stack.model.script_by_prompt(reply.when, reply.as_reply())
        return stack

    def _note_exchange(self, response: httpx.Response) -> None:
        path = self.secrets.mask(response.request.url.path)[:200]
        line = f"{response.request.method} {path} → {response.status_code}"
        if line not in list(self.exchanges)[-1:]:  # a poll is one line
            self.exchanges.append(line)

    def _template(self, service: Service, twin: bool = False) -> str:
        """A twin comes of a second run of the same set-up, and so differs in all that set-up generates."""
        # The environment is part of the key: a variant's may choose which migrations run.
        recipe = (str(self.target.path), service.setup, service.seed, sorted(service.env.items()), twin)
        key = hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]
        return self.server.template(key, lambda db: self._set_up(service, db))

    def _set_up(self, service: Service, db: Database) -> None:
        with ExitStack() as teardown:
            stack = self._surround(service, db, teardown)
            for command in service.setup:
                stack.run(command)
        for file in service.seed:
            try:
                db.execute(documents.read_text(self.target.folder / file, MAX_SEED_BYTES))
            except psycopg.Error as error:
                raise StartError(f"The seed file {file} failed: {error}") from error
        # A connection that `setup` left open would make the database useless as a template.
        db.execute(
            "select pg_terminate_backend(pid) from pg_stat_activity"
            " where datname = current_database() and usename = user and pid <> pg_backend_pid()"
        )
