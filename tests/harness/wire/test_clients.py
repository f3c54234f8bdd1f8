"""Every driver meets every fault. Each client inserts 1 and 2, and says ok, the SQLSTATE, or cut."""

import asyncio
import os
import subprocess
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path

import asyncpg
import psycopg
import pytest

from feynman_harness.channels.step import Action

CLIENTS = Path(__file__).parent / "clients"


def with_psycopg(style, url, mode):
    def insert(n):
        if style == "simple":
            connection.execute(f"insert into t values ({n})")
        elif style == "copy":
            with connection.cursor().copy("copy t from stdin") as copy:
                copy.write_row([n])
        else:
            connection.execute("insert into t values (%s)", [n], prepare=style == "prepared")

    with closing(psycopg.connect(url, autocommit=True)) as connection:
        try:
            with connection.pipeline() if style == "pipeline" else nullcontext() as pipeline:
                if mode == "transaction":
                    connection.execute("begin")
                for n in (1, 2):
                    insert(n)
                    if pipeline and mode == "autocommit":
                        pipeline.sync()
                if mode == "transaction":
                    connection.execute("commit")
        except psycopg.Error as error:
            if connection.broken:
                return "cut"
            connection.execute("commit")  # saves the rows if the error was only pretended
            return error.sqlstate
    return "ok"


def with_asyncpg(url, mode):
    async def write():
        connection = await asyncpg.connect(url)
        try:
            if mode == "transaction":
                await connection.execute("begin")
            for n in (1, 2):
                assert await connection.fetchval("insert into t values ($1) returning n", n) == n
            if mode == "transaction":
                await connection.execute("commit")
        except asyncpg.ConnectionDoesNotExistError:
            return "cut"
        except asyncpg.PostgresError as error:
            await connection.execute("commit")
            return error.sqlstate
        finally:
            await connection.close()
        return "ok"

    return asyncio.run(write())


def with_program(command, protocol, url, mode):
    done = subprocess.run([*command, url, protocol, mode], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="session")
def go_client(tmp_path_factory):
    program = tmp_path_factory.mktemp("go") / "write"
    environment = {"GO111MODULE": "off", "GOPATH": "/usr/share/gocode"} | dict(os.environ)
    subprocess.run(["go", "build", "-o", program, CLIENTS / "write.go"], env=environment, check=True)
    return program


@pytest.fixture(
    params=[
        *(f"psycopg-{style}" for style in ("simple", "extended", "prepared", "pipeline", "copy")),
        "asyncpg-prepared",
        *(pytest.param(f"node-{style}", marks=pytest.mark.node) for style in ("simple", "extended")),
        *(pytest.param(f"go-{style}", marks=pytest.mark.go) for style in ("simple", "extended")),
    ]
)
def write(request, url):
    driver, style = request.param.split("-")
    if driver == "psycopg":
        return partial(with_psycopg, style, url)
    if driver == "asyncpg":
        return partial(with_asyncpg, url)
    command = ["node", CLIENTS / "write.js"] if driver == "node" else [request.getfixturevalue("go_client")]
    return partial(with_program, command, style, url)


def wrote(step):
    return step.wrote


def commits_a_write(step):
    return step.commits and any(statement.wrote for statement in step.transaction.statements)


def test_with_no_gate_it_only_counts(write, wire, stored):
    assert write("transaction") == "ok"
    assert stored() == [1, 2]
    assert wire.statement_count >= 4


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("transaction", ["write", "write", "commit"]), ("autocommit", ["write", "commit", "write", "commit"])],
)
def test_writes_and_commits_are_found(write, script, stored, mode, expected):
    assert write(mode) == "ok"
    steps = [step for step in script.steps if step.wrote or step.committed_writes]
    assert ["write" if step.wrote else "commit" for step in steps] == expected
    assert len(set(script.writes)) == 1  # one name, whether the text was sent again or not
    assert stored() == [1, 2]


@pytest.mark.parametrize(
    ("mode", "matches", "moment", "nth", "action", "told", "left"),
    [
        ("transaction", wrote, "after", 2, Action.FAIL, "38000", []),
        ("transaction", commits_a_write, "before", 1, Action.FAIL, "38000", []),
        ("transaction", commits_a_write, "before", 1, Action.CUT, "cut", []),
        ("transaction", commits_a_write, "after", 1, Action.CUT, "cut", [1, 2]),
        ("transaction", wrote, "after", 2, Action.ANSWER_AND_CUT, "cut", []),
        ("autocommit", wrote, "after", 2, Action.FAIL, "38000", [1]),
        ("autocommit", wrote, "after", 2, Action.CUT, "cut", [1]),
        ("autocommit", commits_a_write, "after", 2, Action.CUT, "cut", [1, 2]),
        ("autocommit", commits_a_write, "after", 1, Action.ANSWER_AND_CUT, "cut", [1]),
    ],
    ids=lambda value: getattr(value, "name", None),
)
def test_a_fault_is_real(write, script, stored, mode, matches, moment, nth, action, told, left):
    script.on(matches, action, moment=moment, nth=nth)
    assert (write(mode), stored()) == (told, left)


def test_an_autocommitted_write_is_invisible_until_its_commit_step(write, script, stored):
    seen = []
    script.on(commits_a_write, lambda: seen.append(stored()) or Action.PASS, moment="before", nth=2)
    assert write("autocommit") == "ok"
    assert seen == [[1]]
