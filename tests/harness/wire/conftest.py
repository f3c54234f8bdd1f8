from urllib.parse import urlsplit

import pytest

from feynman_harness.channels.postgres.proxy import Proxy
from feynman_harness.channels.step import Action, Gate


class Script(Gate):
    """Records each step, and answers the `nth` one that `matches` with `action`."""

    def __init__(self):
        self.steps = []
        self.on(lambda _: False, Action.PASS)

    def on(self, matches, action, *, moment="after", nth=1):
        self.matches, self.action, self.moment, self.left = matches, action, moment, nth

    def decide(self, step, moment):
        if moment != self.moment or not self.matches(step):
            return Action.PASS
        self.left -= 1
        if self.left:
            return Action.PASS
        return self.action() if callable(self.action) else self.action

    async def before(self, step):
        return self.decide(step, "before")

    async def after(self, step):
        self.steps.append(step)
        return self.decide(step, "after")

    @property
    def writes(self):
        return [step.sql for step in self.steps if step.wrote]


@pytest.fixture
def wire(database):
    database.execute("create table t (n int primary key)")
    with Proxy(database.url) as proxy:
        yield proxy


@pytest.fixture
def script(wire):
    wire.install(gate := Script())
    return gate


@pytest.fixture
def url(database, wire):
    return database.url.replace(f":{urlsplit(database.url).port}/", f":{wire.port}/")


@pytest.fixture
def stored(database):
    return lambda: [row["n"] for row in database.rows("select n from t order by n")]
