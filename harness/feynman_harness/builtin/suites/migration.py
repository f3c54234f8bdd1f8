"""`feynman migration`, and a target file's [migration] table."""

import pytest

from feynman_harness.checks.migration.check import check_migration
from feynman_harness.checks.migration.plan import MigrationPlan, plan_for
from feynman_harness.report.evidence import Evidence
from feynman_harness.report.verdict import matches_any
from feynman_harness.runner.matrix import clause
from feynman_harness.runner.session import clauses_of, session_of
from feynman_harness.target.lab import Lab


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    session = session_of(metafunc.config)
    selection = session.job.selection
    is_named = selection.fixture == "migration" or "/migration::" in (selection.item or "")
    if not (is_named or session.target.migration):
        metafunc.parametrize("migration", [])
        return
    plan = plan_for(session.target, session.job.arguments if is_named else {})
    # Each clause costs runs of its own, so only those that were asked for are judged.
    wanted = [selection.replayed_clause] if selection.replayed_clause else selection.clauses
    clauses = [id for id in plan.clauses if matches_any(id, wanted)] or plan.clauses
    metafunc.parametrize("migration", [pytest.param(plan, id="schema", marks=clause(*clauses))])


def test_migration(
    lab: Lab, evidence: Evidence, request: pytest.FixtureRequest, migration: MigrationPlan
) -> None:
    check_migration(lab, migration, evidence, clauses_of(request.node))
