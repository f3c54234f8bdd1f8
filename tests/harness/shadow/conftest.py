import shutil
from contextlib import closing
from pathlib import Path

import pytest

from feynman_harness.checks.shadow.fixture import ShadowRunner
from feynman_harness.checks.shadow.plan import asked_for
from feynman_harness.report.evidence import Evidence
from feynman_harness.target.file import load_target
from feynman_harness.target.lab import Lab


@pytest.fixture
def shop(tmp_path):
    return shutil.copytree(Path(__file__).with_name("shop"), tmp_path / "my 商店")


@pytest.fixture
def compare(shop, postgres, monkeypatch):
    """Runs the shop's old variant against its new one, in this process. Keywords are its environment."""

    def run(settings="", arguments=None, **environment):
        for name, value in environment.items():
            monkeypatch.setenv(name, str(value))
        table = '\n[shadow]\nold = "old"\nnew = "new"\ntraffic = "traffic.jsonl"\nquiet_seconds = 0.2\n'
        (shop / "test.toml").write_text((shop / "feynman.toml").read_text() + table + settings)
        target = load_target(str(shop / "test.toml"))
        evidence = Evidence("shadow", ["SAME", "EXPECTED"])
        with closing(Lab(target, postgres)) as lab:
            asked = asked_for(target, lab.packs, arguments or {})
            ShadowRunner(lab, evidence).compare(**asked._asdict(), clause="SAME", expected_clause="EXPECTED")
        return evidence.result

    return run
