"""A lab in this very process, for the commands that look at one running service."""

from collections.abc import Iterator
from contextlib import contextmanager

from feynman_harness.postgres.cluster import open_server
from feynman_harness.runner.catalogue import catalogue
from feynman_harness.runner.packages import import_target_driver
from feynman_harness.target.file import load_target
from feynman_harness.target.lab import Lab
from feynman_harness.target.pack import packs_of


@contextmanager
def open_lab(target_name: str, variant: str | None, postgres: str | None) -> Iterator[Lab]:
    target = load_target(target_name)
    packs = packs_of(target)
    catalogue(target, packs)
    driver = import_target_driver(target)
    with open_server(postgres) as server:
        lab = Lab(target, server, variant, packs=packs)
        lab.token_source = getattr(driver, "token", None)
        with lab.secrets.masking_errors():
            yield lab
