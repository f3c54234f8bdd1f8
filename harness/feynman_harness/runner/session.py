"""What one pytest process knows of the run: the target, its packs, and the way back to the runner."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from types import ModuleType

import pytest

from feynman_harness.chance import chance
from feynman_harness.masking import Secrets
from feynman_harness.postgres.cluster import open_server
from feynman_harness.postgres.server import Server
from feynman_harness.runner import packages
from feynman_harness.runner.catalogue import catalogue
from feynman_harness.runner.job import HANDOVER_VARIABLE, Event, Handover, Job
from feynman_harness.target import placeholders
from feynman_harness.target.file import DEFAULT_FILE, load_target
from feynman_harness.target.lab import Lab
from feynman_harness.target.pack import Clause, Pack, packs_of
from feynman_harness.target.spec import Target

REPEAT_PARAMETER = "__pytest_repeat_step_number"
REPEAT_SUFFIX = re.compile(r"\[\d+-\d+\]$|-\d+-\d+(?=\]$)")


class Session:
    """All is loaded at first use, so that tests which are no checks pay nothing."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        handover = os.environ[HANDOVER_VARIABLE] if config.getoption("feynman_run") else None
        self.handover = Handover.model_validate_json(handover) if handover else None
        self.job = self.handover.job if self.handover else _job_from_options(config)
        if self.handover:
            self.secrets = Secrets(self.handover.planted, self.handover.mask_key)
            self.secrets.add_from_environment({**os.environ, "POSTGRES": self.handover.server_url})
            self._runners_secrets = self.secrets.take_news()
        else:
            self.secrets = Secrets(placeholders.new_secrets())
        self.lab: Lab | None = None
        self._drivers_loaded = False
        self._begun: Counter[tuple[int, str]] = Counter()

    def seed_chance(self, item: pytest.Item) -> None:
        """Namesakes, as in two test classes, are counted, since they may share a service."""
        start = self.job.seed + repeat_of(item), key_of(item)
        self._begun[start] += 1
        chance.seed(repr((start, self._begun[start])))

    @cached_property
    def target(self) -> Target:
        return load_target(self.job.target)

    @cached_property
    def packs(self) -> list[Pack]:
        return packs_of(self.target)

    @cached_property
    def clauses(self) -> dict[str, Clause]:
        return catalogue(self.target, self.packs)

    @cached_property
    def _target_driver(self) -> ModuleType | None:
        return packages.import_target_driver(self.target)

    def load_drivers(self) -> None:
        """Register the packs' fixtures, and last the target's own, which so override them."""
        if self._drivers_loaded:
            return
        self._drivers_loaded = True
        pytest.register_assert_rewrite(*(n for n in map(packages.package_name, self.packs) if "." not in n))
        for driver in filter(None, map(packages.import_driver, self.packs)):
            self.config.pluginmanager.register(driver)
        if self._target_driver:
            self.config.pluginmanager.register(self._target_driver)

    @contextmanager
    def open_lab(self) -> Iterator[Lab]:
        with ExitStack() as teardown:
            if self.handover:
                os.environ.pop(HANDOVER_VARIABLE, None)  # services inherit this environment
                server = Server(self.handover.server_url, self.handover.prefix)
                teardown.callback(server.admin.close)
            else:
                server = teardown.enter_context(open_server(self.config.getoption("feynman_postgres")))
            scratch = self.handover.scratch if self.handover else None
            lab = Lab(
                self.target,
                server,
                self.job.variant,
                secrets=self.secrets,
                packs=self.packs,
                scratch=scratch,
                seed=self.job.seed,
            )
            lab.token_source = getattr(self._target_driver, "token", None)
            self.lab = teardown.enter_context(closing(lab))
            yield lab

    def emit(self, event: Event) -> None:
        if self.handover:
            event.usage_error = event.usage_error and self.secrets.mask(event.usage_error)
            # The runner knows its own secrets, and no file may hold them, even as part of another.
            news = self.secrets.take_news()
            event.secrets = [new for new in news if not any(old in new for old in self._runners_secrets)]
            # One unbuffered append, so that the lines of several workers never mix.
            with self.handover.events.open("ab", buffering=0) as events:
                events.write(event.model_dump_json().encode() + b"\n")


SESSION = pytest.StashKey[Session]()


def session_of(config: pytest.Config) -> Session:
    return config.stash[SESSION]


def clauses_of(item: pytest.Item) -> list[str]:
    return list(dict.fromkeys(id for mark in item.iter_markers("clause") for id in mark.args))


def repeat_of(item: pytest.Item) -> int:
    return int(item.callspec.params.get(REPEAT_PARAMETER, 0)) if hasattr(item, "callspec") else 0


def key_of(item: pytest.Item) -> str:
    """An item's name, such as `evaluation/http::test_status[blank]`: the same however it is bound or repeated."""
    repeated = hasattr(item, "callspec") and REPEAT_PARAMETER in item.callspec.params
    name = REPEAT_SUFFIX.sub("", item.name) if repeated else item.name
    file = Path(item.reportinfo()[0]).resolve()
    for pack in session_of(item.config).packs:
        if file.is_relative_to(pack.folder):
            return f"{pack.name}/{file.stem}::{name}"
    return f"{file.stem}::{name}"


def _job_from_options(config: pytest.Config) -> Job:
    in_ini = config.getini("feynman_target")
    if in_ini and (config.rootpath / in_ini).exists():
        in_ini = str(config.rootpath / in_ini)
    return Job(
        target=config.getoption("feynman_target") or in_ini or DEFAULT_FILE,
        variant=config.getoption("feynman_variant"),
        seed=config.getoption("feynman_seed"),
    )
