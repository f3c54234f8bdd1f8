"""The lab: launches a target, any number of times, each on a fresh clone of its migrated database."""

import os
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from random import Random
from typing import Any

import httpx

from feynman_harness.channels.postgres.proxy import Proxy
from feynman_harness.errors import NotSupported, StartError
from feynman_harness.masking import Secrets
from feynman_harness.postgres.database import Database
from feynman_harness.postgres.seeds import load_seed
from feynman_harness.postgres.server import Server
from feynman_harness.target import placeholders
from feynman_harness.target.connection_advice import connection_advice
from feynman_harness.target.pack import Pack, packs_of, relations_of
from feynman_harness.target.set_up import choose_login, privileged
from feynman_harness.target.spec import Service, Target
from feynman_harness.target.stack import Stack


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
        seed: int = 0,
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
        self._chance = Random(str(seed))  # as a number, -1 would be the same seed as 1
        self._shared: dict[str | None, tuple[Stack, ExitStack]] = {}

    @property
    def bookkeeping(self) -> tuple[str, ...]:
        return *self.target.bookkeeping, *(name for pack in self.packs for name in pack.manifest.bookkeeping)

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
        template: str | None = None,
    ) -> Iterator[Stack]:
        """A ready service of the check's own. It runs `start`, or else `roles`, the first on the main port.

        Its database is a clone of `template`, by default the one that its own set-up makes.
        """
        service = self.target.service_for(self.variant, variant)
        with ExitStack() as teardown:
            stack = None
            try:
                template = template or self.template(service, twin)
                db = teardown.enter_context(self.server.database(template, self._relations))
                choose_login(self.server, db, service)
                service = service.model_copy(update={"env": {**service.env, **(env or {})}})
                proxy = teardown.enter_context(Proxy(self.server.plain_address or db.url)) if wire else None
                stack = teardown.enter_context(self.surround(service, db, proxy))
                for command in service.start if roles is None else ():
                    stack.spawn(command)
                for index, role in enumerate(roles or ()):
                    stack.start(role, main_port=index == 0)
                if stack.processes:
                    stack.wait_until_ready()
            except StartError as error:
                advice = connection_advice(stack) if stack else ""
                error.args = (self.secrets.mask(f"{error}\n{advice}".rstrip()),)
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

    @contextmanager
    def surround(self, service: Service, db: Database, proxy: Proxy | None) -> Iterator[Stack]:
        """All that a service needs around `db`, with no process yet."""
        with ExitStack() as teardown:
            folder = teardown.enter_context(tempfile.TemporaryDirectory(prefix="feynman-", dir=self._scratch))
            # No two stacks draw alike, or their made-up ids would pass for constants.
            chance = Random(self._chance.getrandbits(128))
            stack = Stack(self.target, service, db, Path(folder), self.secrets, teardown, proxy, chance)
            self._equip(stack)
            db.visited = proxy.databases if proxy else ()
            yield stack

    def _equip(self, stack: Stack) -> None:
        stack.token_source = self.token_source
        stack.http.event_hooks["response"].append(self._note_exchange)
        replies = [
            *self.target.model_replies,
            *(r for pack in self.packs for r in pack.manifest.model_replies),
        ]
        for reply in reversed(replies):
            stack.model.script_by_prompt(reply.when, reply.as_reply())

    def _note_exchange(self, response: httpx.Response) -> None:
        path = self.secrets.mask(response.request.url.path)[:200]
        line = f"{response.request.method} {path} → {response.status_code}"
        if line not in list(self.exchanges)[-1:]:  # a poll is one line
            self.exchanges.append(line)

    def template(self, service: Service, twin: bool = False) -> str:
        """The database that `setup` and `seed` make, built at first use.

        A twin comes of a second run of the same set-up, and so differs in all that set-up generates.
        """
        # The environment is part of the key: a variant's may choose which migrations run.
        recipe = (
            self.target.path,
            service.setup,
            service.seed,
            sorted(service.env.items()),
            service.superuser,
        )
        return self.server.template(repr((*recipe, twin)), lambda db: self._set_up(service, db))

    def _set_up(self, service: Service, db: Database) -> None:
        with privileged(self.server, db, service) as proxy, self.surround(service, db, proxy) as stack:
            for command in service.setup:
                try:
                    stack.run(command)
                except StartError as error:
                    raise StartError(f"{error}\n{connection_advice(stack, str(error))}".rstrip()) from None
            for file in service.seed:
                load_seed(self.target.folder / file, stack.values["database_url"], self.target.folder)
