"""`feynman shadow`, and a target file's [shadow] table."""

import pytest

from feynman_harness.shadow.fixture import ShadowRunner
from feynman_harness.shadow.plan import Asked, asked_for
from feynman_harness.verify.matrix import clause
from feynman_harness.verify.session import session_of


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    session = session_of(metafunc.config)
    is_command = session.job.selection.fixture == "shadow"
    asked = asked_for(session.target, session.packs, session.job.arguments, is_command=is_command)
    if asked and session.job.selection.replayed_clause:
        asked = asked._replace(record_from=None)  # a replay must not ask the provider again
    metafunc.parametrize("asked", [pytest.param(asked, id="traffic")] if asked else [])


@clause("SHADOW-SAME")
def test_new_does_what_old_does(shadow: ShadowRunner, asked: Asked) -> None:
    shadow.compare(**asked._asdict(), clause="SHADOW-SAME", expected_clause="SHADOW-EXPECTED")
