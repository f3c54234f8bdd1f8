import shutil
from contextlib import closing
from pathlib import Path

import pytest

from feynman_harness.scenario.traffic import Traffic
from feynman_harness.target.file import load_target
from feynman_harness.target.lab import Lab


@pytest.fixture
def read(tmp_path):
    def read_file(content, name="traffic.jsonl"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return Traffic(tmp_path / name)

    return read_file


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    return shutil.copytree(Path(__file__).with_name("board"), tmp_path_factory.mktemp("scenario") / "my 板")


@pytest.fixture(scope="module")
def stack(board, postgres):
    with closing(Lab(load_target(str(board)), postgres)) as lab, lab.launch() as launched:
        yield launched
