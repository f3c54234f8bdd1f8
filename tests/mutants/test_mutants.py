"""Each mutant is planted in a copy of the engine, and every clause that it names must catch it."""

from contextlib import ExitStack, suppress

import pytest

from feynman_harness.checks.evidence import two_columns
from feynman_harness.postgres.server import Server
from feynman_harness.report import files
from tests.mutants.catalogue import ENGINE, MUTANTS
from tests.mutants.judging import judging, reference, report_of, write_target
from tests.mutants.kills import all_passed, objections
from tests.support.command import feynman

pytestmark = pytest.mark.slow

SHORT_PATIENCES = (6, 15)
SLOWEST_FIRST = sorted(MUTANTS, key=lambda mutant: not mutant.searches)


@pytest.fixture
def server(postgres, mutant):
    """Templates go by the server's prefix, and a mutant with a schema of its own must not share one."""
    if not mutant.changes_the_schema:
        yield postgres
        return
    own = Server(postgres.url)
    yield own
    own.drop_all()


@pytest.mark.parametrize(
    "mutant", SLOWEST_FIRST, ids=lambda mutant: "searched-" * mutant.searches + mutant.id
)
def test_killed(mutant, unchanged, mutated, server, traces, tmp_path, request):
    marks = mutant.plant(unchanged / ENGINE.name, mutated / ENGINE.name)

    results = _judge(mutant, mutated, unchanged, server)

    report = report_of(mutated, mutant.clauses, results)
    findings = [finding for finding in report.findings if finding.clause in mutant.clauses]
    print("\n".join(f"{finding.clause}: {finding.summary}" for finding in findings))
    assert not (reasons := objections(mutant, results)), "\n".join([f"Not killed: {mutant.says}", *reasons])
    assert [mark.stem for mark in marks if not mark.exists()] == [], "An edited module never ran"
    for race in report.races:
        _assert_same_as_before(two_columns(race.sides, race.trace), traces / mutant.id, tmp_path)
    for finding in (finding for finding in findings if "of" in finding.focus):
        for _ in range(request.config.getoption("replays", 0)):
            _assert_replays(finding, report, server, tmp_path)


def _judge(mutant, mutated, unchanged, server):
    """A short wait that runs out proves something only if the unchanged engine met it at the same time."""
    for patience in (*(SHORT_PATIENCES if mutant.waits_for else ()), reference().patience_seconds):
        with ExitStack() as stack:
            runs = []
            for folder in (mutated, unchanged) if mutant.waits_for else (mutated,):
                write_target(folder, patience)
                runs.append(stack.enter_context(judging(folder, server, mutant.fails)))
            results, *controls = (finish() for finish in runs)
        control_passed = all(map(all_passed, controls))
        if control_passed and (all_passed(results) or not objections(mutant, results)):
            break
    assert control_passed, f"The unchanged engine does not pass either: {controls}"
    return results


def _assert_same_as_before(trace, first, tmp_path):
    """Under --count, whichever repeat ends first leaves its trace for the others."""
    (tmp_path / "trace").write_text(trace, encoding="utf-8")
    with suppress(FileExistsError):
        first.hardlink_to(tmp_path / "trace")
    assert trace == first.read_text(encoding="utf-8")


def _assert_replays(finding, report, server, tmp_path):
    files.write(report, tmp_path / "found")
    run = feynman(
        *("replay", finding.id, "--from", "found", "--postgres", server.url), cwd=tmp_path, out="found/replay"
    )
    assert run.status == 1, run.output
    assert finding.id in [again["id"] for again in run.report["findings"]], run.output
