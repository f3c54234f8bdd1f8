import shutil
from pathlib import Path

import pytest

from tests.support.command import feynman


class Shop:
    """A copy of the sample project, and the real command run in it."""

    def __init__(self, folder, postgres):
        self.folder = shutil.copytree(Path(__file__).with_name("shop"), folder)
        self._postgres = postgres

    def edit(self, target, old, new):
        file = self.folder / f"{target}.toml"
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))

    def be_impatient(self, target):
        """For a service that really is stuck, where a longer wait would change nothing."""
        self.edit(target, "patience_seconds = 30", "patience_seconds = 8")

    def run(self, command, target, flaw=""):
        return self._feynman(command, "--target", f"{target}.toml", flaw=flaw)

    def replay(self, finding, flaw=""):
        return self._feynman("replay", finding["id"], flaw=flaw, out="feynman-report/replay")

    def _feynman(self, *arguments, flaw, out="feynman-report"):
        environment = {"FEYNMAN_POSTGRES": self._postgres.url, "FLAW": flaw}
        run = feynman(*arguments, cwd=self.folder, env=environment, out=out)
        if (run.out / "report.json").exists():
            run.findings = {finding["clause"]: finding for finding in run.report["findings"]}
        return run


@pytest.fixture
def shop(tmp_path, postgres):
    return Shop(tmp_path / "shop", postgres)
