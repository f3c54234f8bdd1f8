import shutil
from pathlib import Path

import pytest

from tests.support.command import feynman


@pytest.fixture
def notes(tmp_path):
    """A user's project, in a folder with an awkward name."""
    return shutil.copytree(Path(__file__).with_name("notes"), tmp_path / "my 项目")


@pytest.fixture
def run(notes, postgres):
    return lambda *arguments, **env: feynman(
        *arguments, cwd=notes, env={"FEYNMAN_POSTGRES": postgres.url, **env}
    )


@pytest.fixture
def edit(notes):
    def replace(file, old, new):
        """With no `old`, append."""
        text = (notes / file).read_text()
        assert old is None or old in text
        (notes / file).write_text(text + new if old is None else text.replace(old, new))

    return replace
