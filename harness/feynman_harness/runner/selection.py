"""Which of the collected items run, and in what order."""

from collections.abc import Iterable

import pytest

from feynman_harness.errors import UsageError, suggest
from feynman_harness.report.verdict import matches_any
from feynman_harness.runner.catalogue import is_required
from feynman_harness.runner.outcome import clauses_at_stake
from feynman_harness.runner.packages import BUILTIN_PACKAGE
from feynman_harness.runner.session import Session, clauses_of, key_of

SLOW_FIXTURES = ("migration", "sweep", "race", "shadow")


def is_selected(item: pytest.Item, session: Session) -> bool:
    if _has_nothing_to_drive(item) or (_is_retired(item) and not session.job.selection.item):
        return False
    marked = clauses_of(item)
    if not marked:
        if session.handover:
            raise UsageError(f"{key_of(item)} checks no clause, so its result would be lost. Add @clause(…).")
        return not session.handover
    for clause in marked:
        if clause not in session.clauses:
            raise UsageError(
                f"{key_of(item)} names an unknown clause '{clause}'. {suggest(clause, session.clauses)}"
            )
    required = [clause for clause in marked if is_required(session.clauses[clause], session.target)]
    selection = session.job.selection
    return (
        any(matches_any(clause, selection.clauses or ["*"]) for clause in required)
        and selection.fixture in (None, *_fixtures(item))
        and selection.item in (None, key_of(item))
    )


def clauses_passed_over(deselected: Iterable[pytest.Item]) -> list[str]:
    items = [item for item in deselected if not (_has_nothing_to_drive(item) or _is_retired(item))]
    return sorted(
        {clause for item in items for clause in clauses_at_stake(clauses_of(item), _fixtures(item))}
    )


def slowest_first(item: pytest.Item) -> int:
    """A long item that starts last leaves the other workers idle."""
    fixtures = _fixtures(item)
    return next((rank for rank, name in enumerate(SLOW_FIXTURES) if name in fixtures), len(SLOW_FIXTURES))


def _is_retired(item: pytest.Item) -> bool:
    return item.get_closest_marker("retired") is not None


def _fixtures(item: pytest.Item) -> list[str]:
    return getattr(item, "fixturenames", [])


def _has_nothing_to_drive(item: pytest.Item) -> bool:
    """pytest stands one skipped item in for an empty list of parameters, as for a target with no operations.

    In any pack but the built-in one that item stays, and its clause is not checked.
    """
    is_built_in = isinstance(item, pytest.Function) and item.function.__module__.startswith(BUILTIN_PACKAGE)
    reasons = [mark.kwargs.get("reason", "") for mark in item.iter_markers("skip")]
    return is_built_in and any("empty parameter set" in reason for reason in reasons)
