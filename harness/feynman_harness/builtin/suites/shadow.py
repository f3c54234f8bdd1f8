"""`feynman shadow`, and a target file's [shadow] table."""

import pytest

from feynman_harness.checks.shadow.fixture import ShadowRunner
from feynman_harness.checks.shadow.plan import Asked, asked_for, make_plan
from feynman_harness.runner.matrix import clause
from feynman_harness.runner.session import session_of


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    session = session_of(metafunc.config)
    selection = session.job.selection
    is_command = selection.fixture == "shadow" or (selection.item or "").startswith("builtin/shadow::")
    asked = asked_for(session.target, session.packs, session.job.arguments, is_command=is_command)
    if asked and session.job.selection.replayed_clause:
        asked = asked._replace(record_from=None)  # a replay must not ask the provider again
    if not asked:
        metafunc.parametrize("asked", [])
        return
    plan = make_plan(session.target, session.packs, asked.old, asked.new, asked.traffic)
    marks = [clause("SHADOW-EXPECTED")] if plan.required else []
    metafunc.parametrize("asked", [pytest.param(asked, id="traffic", marks=marks)])


@clause("SHADOW-SAME")
def test_new_does_what_old_does(shadow: ShadowRunner, asked: Asked) -> None:
    shadow.compare(**asked._asdict(), clause="SHADOW-SAME", expected_clause="SHADOW-EXPECTED")
