"""Running a few of the packs' items against a copy of the engine, as `feynman verify` runs them all."""

import multiprocessing
import os
import sys
import tempfile
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import pytest

from feynman_harness.runner.job import HANDOVER_VARIABLE, Event, Handover, Job, Selection
from feynman_harness.runner.reporting import assemble
from feynman_harness.runner.runner import ORDINARY_EXITS, PYTEST_OPTIONS, Results
from feynman_harness.target import placeholders
from feynman_harness.target.file import load_target
from feynman_harness.target.pack import packs_of

LONGEST_RUN_SECONDS = 900

# The harness's imports cost as much as the engine's start. A fork of a process that has them costs nothing.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["feynman_harness.api", "feynman_harness.plugin", "xdist.plugin", "redis"])


@cache
def reference():
    return load_target("reference")


@cache
def packs():
    return packs_of(reference())


def write_target(folder, patience):
    """Commands run in the target's folder, so `python -m feynman_engine` finds the copy that lies there."""
    text = f"patience_seconds = {patience}\n{reference().path.read_text(encoding='utf-8')}"
    (folder / "feynman.toml").write_text(text, encoding="utf-8")


@contextmanager
def judging(target, server, items, *options):
    """Start the items in a pytest of their own. Yields a function that waits for their results."""
    with tempfile.TemporaryDirectory(prefix="feynman-mutant-") as scratch:
        handover = Handover(
            job=Job(target=str(target)),
            server_url=server.url,
            prefix=server.prefix,
            planted=placeholders.new_secrets(),
            scratch=scratch,
        )
        child = FORKS.Process(target=_pytest, args=(handover, [*options, *_bind(handover.scratch, items)]))
        child.start()
        try:
            yield lambda: _results(child, handover)
        finally:
            child.kill()  # its services die with it
            child.join()


def report_of(target, clauses, results):
    job = Job(target=str(target), selection=Selection(clauses=clauses))
    return assemble("verify", job, load_target(job.target), packs(), results, datetime.now(UTC))


def _bind(scratch, items):
    """The node id of each item, such as `evaluation/http::test_status[blank]`."""
    for item in items:
        suite, separator, name = item.partition("::")
        pack, module = suite.split("/")
        file = scratch / f"test_{pack}__{module}.py"
        file.write_text(f"from feynman_contracts.{pack}.suites.{module} import *\n")
        yield file.name + separator + name


def _pytest(handover, arguments):
    os.chdir(handover.scratch)
    Path("pytest.ini").write_text("[pytest]\n")
    os.environ[HANDOVER_VARIABLE] = handover.model_dump_json()
    with Path("pytest.log").open("wb") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    for name in [name for name in os.environ if name.startswith("PYTEST_")]:
        del os.environ[name]
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    sys.dont_write_bytecode = False  # or pytest would rewrite the suites' assertions for every mutant
    sys.exit(pytest.main([*PYTEST_OPTIONS.split(), "--feynman-run", "--basetemp=tmp", *arguments]))


def _results(child, handover):
    child.join(LONGEST_RUN_SECONDS)
    log = (handover.scratch / "pytest.log").read_text(encoding="utf-8", errors="replace")
    assert child.exitcode in ORDINARY_EXITS, f"pytest ended with {child.exitcode}:\n{log}"
    events = [Event.model_validate_json(line) for line in handover.events.read_bytes().splitlines()]
    return Results(plan=events[0].plan, items=[event.result for event in events if event.result])
