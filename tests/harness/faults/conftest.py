import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.command import feynman


class Project:
    """A copy of a sample project, and the real command run in it."""

    def __init__(self, folder, postgres):
        self.folder = shutil.copytree(Path(__file__).with_name(folder.name), folder)
        self._postgres = postgres

    def edit(self, target, old, new):
        file = self.folder / f"{target}.toml"
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))

    def append(self, target, text):
        with (self.folder / f"{target}.toml").open("a") as file:
            print(text, file=file)

    @contextmanager
    def serving_whoever_asks(self):
        """Runs the depot for each port and database that is written into the file `wanted`."""
        wanted, servers, stop = self.folder / "wanted", [], threading.Event()

        def serve():
            while not stop.wait(0.01):
                if wanted.exists() and len(words := wanted.read_text().split()) == 2:
                    wanted.unlink()
                    env = {"PORT": words[0], "DATABASE_URL": words[1]}
                    servers.append(subprocess.Popen([sys.executable, "depot.py"], cwd=self.folder, env=env))

        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
            for server in servers:
                server.kill()
                server.wait()

    def be_impatient(self, target):
        """For a service that really is stuck, where a longer wait would change nothing."""
        self.edit(target, "patience_seconds = 30", "patience_seconds = 8")

    def run(self, command, target, flaw="", *options):
        return self._feynman(command, "--target", f"{target}.toml", *options, flaw=flaw)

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
    return Project(tmp_path / "shop", postgres)


@pytest.fixture
def depot(tmp_path, postgres):
    return Project(tmp_path / "depot", postgres)
