"""The pytest plugin: `pytest -p feynman_harness.plugin --feynman-target FILE`.

It has no entry point, so it stays out of every pytest run that does not ask for it.
"""

import os
import signal
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

import pytest

from feynman_harness.errors import NotSupported, UsageError
from feynman_harness.report.evidence import Evidence
from feynman_harness.runner import explanation, outcome, packages, selection
from feynman_harness.runner.job import Event, Planned
from feynman_harness.runner.session import SESSION, Session, clauses_of, key_of, repeat_of, session_of
from feynman_harness.target.lab import Lab
from feynman_harness.target.stack import Stack

EVIDENCE = pytest.StashKey[Evidence]()
STARTED = pytest.StashKey[float]()
# By default these end pytest with no teardown, which would leave a whole PostgreSQL on disk.
FATAL_SIGNALS = (signal.SIGTERM, signal.SIGHUP)


@pytest.fixture(scope="session")
def lab(pytestconfig: pytest.Config) -> Iterator[Lab]:
    """Launches services of a check's own."""
    with session_of(pytestconfig).open_lab() as opened:
        yield opened


@pytest.fixture
def stack(lab: Lab) -> Stack:
    """The running service that ordinary clauses share."""
    return lab.shared()


@pytest.fixture
def evidence(request: pytest.FixtureRequest) -> Evidence:
    return _evidence_of(request.node)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("feynman")
    group.addoption("--feynman-target", help="a target file, or `reference` (default: feynman.toml)")
    group.addoption("--feynman-variant", help="the variant to judge")
    group.addoption("--feynman-postgres", default=os.environ.get("FEYNMAN_POSTGRES"), help="a server's URL")
    group.addoption("--feynman-seed", type=int, default=0, help="the seed of the first repeat")
    group.addoption("--feynman-run", action="store_true", help="set by the feynman command")
    parser.addini("feynman_target", "the default of --feynman-target")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "clause(*ids): the clauses that this item checks")
    config.addinivalue_line("markers", "retired: runs only when a stored finding of it is replayed")
    pytest.register_assert_rewrite(packages.BUILTIN_PACKAGE, *packages.installed_packages().values())
    config.stash[SESSION] = Session(config)
    handlers = ExitStack()
    config.add_cleanup(handlers.close)
    may_set_handlers = threading.current_thread() is threading.main_thread()
    for number in FATAL_SIGNALS:
        if may_set_handlers and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _interrupt)
            handlers.callback(signal.signal, number, signal.SIG_DFL)


def pytest_collection(session: pytest.Session) -> None:
    run = session_of(session.config)
    if run.handover:
        with _reporting_usage_errors(run):
            run.load_drivers()


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector: pytest.Collector, name: str, obj: object) -> None:
    if name.startswith("test") and ".suites." in getattr(obj, "__module__", ""):
        run = session_of(collector.config)
        with _reporting_usage_errors(run):
            run.load_drivers()


def pytest_exception_interact(node: pytest.Item | pytest.Collector, call: pytest.CallInfo[object]) -> None:
    if call.when == "collect" and call.excinfo:
        error = call.excinfo.value.__cause__ or call.excinfo.value
        message = str(error) if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
        session_of(node.config).emit(Event(usage_error=f"Cannot load the suite {node.name}: {message}"))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    if report.skipped and isinstance(report.longrepr, tuple):
        message = (
            f"The suite {collector.name} skips itself, so its checks would be lost. {report.longrepr[2]}"
        )
        session_of(collector.config).emit(Event(usage_error=message))
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    run = session_of(config)
    with _reporting_usage_errors(run):
        kept = {item: selection.is_selected(item, run) for item in items}
    is_run = {
        item: kept[item] and (not run.handover or run.job.selection.is_in_shard(key_of(item)))
        for item in items
    }
    config.hook.pytest_deselected(items=[item for item in items if not is_run[item]])
    items[:] = [item for item in items if is_run[item]]
    if run.handover:
        items.sort(key=selection.slowest_first)
        plan = [Planned(item=key_of(i), repeat=repeat_of(i), clauses=clauses_of(i)) for i in items]
        passed_over = selection.clauses_passed_over(item for item in kept if not kept[item])
        run.emit(Event(plan=plan, passed_over=passed_over))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    item.stash[STARTED] = time.monotonic()
    if clauses_of(item):
        session_of(item.config).seed_chance(item)
    if lab := session_of(item.config).lab:
        lab.failure_logs.clear()
        lab.exchanges.clear()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """A service that died under a check fails it, whatever else the check saw."""
    lab = session_of(item.config).lab
    if lab is None or not clauses_of(item):
        return (yield)
    already_dead = [stack for stack in lab.stacks if any(process.died for process in stack.processes)]
    try:
        yield
    except Exception as error:
        for stack in lab.stacks:
            if stack not in already_dead:
                stack.blame_death_for(error)
        raise
    for stack in lab.shared_stacks():
        if stack not in already_dead:
            stack.check_alive()
    return None


def pytest_runtest_teardown(item: pytest.Item, nextitem: pytest.Item | None) -> None:
    """A service that is kept for the next sweep polls through the proxy meanwhile, which is dear."""
    spare = getattr(item, "funcargs", {}).get("spare_services")
    if spare and "spare_services" not in getattr(nextitem, "fixturenames", ()):
        spare.close()


def pytest_assertrepr_compare(
    config: pytest.Config, op: str, left: object, right: object
) -> list[str] | None:
    """Words comparisons for a report. A plain pytest run keeps pytest's own diffs."""
    run = session_of(config)
    return [explanation.comparison(op, left, right, run.secrets.mask)] if run.handover else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    run = session_of(item.config)
    clauses = clauses_of(item)
    if not clauses:
        return report
    evidence = _evidence_of(item)
    if call.excinfo:
        log = run.lab.last_words() if run.lab else ""
        outcome.record_exception(evidence, clauses, call.excinfo, log, run.secrets)
        report.sections.append(("service log", run.secrets.mask(log)))
    if isinstance(call.excinfo and call.excinfo.value, NotSupported):
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, evidence.result.checks[-1].detail)
    elif call.when == "call" and report.passed:
        _show_recorded_trouble(report, evidence, run)
    if call.when == "teardown":
        evidence.result.notes += run.lab.exchanges if run.lab else ()
        seconds = time.monotonic() - item.stash[STARTED]
        run.emit(Event(result=outcome.complete(evidence, clauses, seconds, run.secrets)))
    return report


def _interrupt(_number: int, _frame: FrameType | None) -> None:
    """Only once: `timeout` signals a process and then its group, and the second would cut the teardown short."""
    for number in FATAL_SIGNALS:
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


def _show_recorded_trouble(report: pytest.TestReport, evidence: Evidence, run: Session) -> None:
    """A plain pytest run has no report to read, so what an item recorded must decide its outcome too."""
    checks = evidence.result.checks
    lines = [f"{check.clause} {check.status}: {check.detail}" for check in checks if check.status != "passed"]
    text = run.secrets.mask("\n".join([*lines, *(finding.detail for finding in evidence.result.findings)]))
    if any(check.status in ("failed", "inconclusive") for check in checks):
        report.outcome, report.longrepr = "failed", text
    elif lines:
        report.outcome, report.longrepr = "skipped", (report.fspath, 0, text)


def _evidence_of(item: pytest.Item) -> Evidence:
    if EVIDENCE not in item.stash:
        run, repeat = session_of(item.config), repeat_of(item)
        seed, chosen = run.job.seed + repeat, run.job.selection
        item.stash[EVIDENCE] = Evidence(
            key_of(item), run.clauses, seed, repeat, chosen.focus, chosen.replayed_clause
        )
    return item.stash[EVIDENCE]


@contextmanager
def _reporting_usage_errors(run: Session) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        message = str(error) if isinstance(error, UsageError) else f"Cannot load a driver: {error!r}"
        run.emit(Event(usage_error=message))
        raise pytest.UsageError(message) from error
