"""No secret gets out of a whole run, by any file or the terminal."""

import shutil
from pathlib import Path

from tests.support.command import feynman

# Each check waits for the other to begin, so they run in different processes.
TWO_PROCESSES = """
import os
from feynman_harness.api import wait_for

def meet(lab):
    (lab.target.folder / f"{os.getpid()}.pid").touch()
    wait_for(lambda: len(list(lab.target.folder.glob("*.pid"))) == 2, "the other process", 120)

@clause("N-1")
def test_sees_it_unnamed(lab, evidence):
    meet(lab)
    evidence.failed("N-1", "The note says LEAK-of-a-password")

@clause("N-1")
def test_sees_it_named(lab, evidence):
    meet(lab)
    evidence.failed("N-1", '{"password": "LEAK-of-a-password"}')
"""


def everything_written(done):
    return done.output + "".join(file.read_text() for file in done.out.iterdir())


def test_secrets_in_traffic_rows_and_logs(tmp_path, postgres):
    folder = shutil.copytree(Path(__file__).with_name("signup"), tmp_path / "signup")

    done = feynman("shadow", cwd=folder, env={"FEYNMAN_POSTGRES": postgres.url})

    assert done.status == 1, done.output
    written = everything_written(done)
    assert "LEAK" not in written
    assert "4111111111111111" not in written
    assert all(text in written for text in ("password_hash", "order-7", "&page=2", "PLAN_FULL"))


def test_a_secret_that_one_process_learns_is_masked_in_the_results_of_another(run, notes):
    (notes / "pack/suites/notes.py").write_text("from feynman_harness.api import clause\n" + TWO_PROCESSES)

    done = run("verify", "--workers", "2")

    assert "LEAK" not in everything_written(done)
    named, unnamed = (finding["summary"] for finding in done.report["findings"])
    assert unnamed.removeprefix("The note says ") in named
