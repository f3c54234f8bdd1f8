"""Follows docs/tutorial.md: runs each `console` block and checks what it shows, and makes each `diff` block's edit."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.support.command import ROOT
from tests.support.install import run

pytestmark = pytest.mark.slow
BLOCKS = re.findall(r"^```(console|diff)\n(.*?)^```", (ROOT / "docs/tutorial.md").read_text(), re.M | re.S)


def parts(block, marker):
    """Each line that begins with the marker, with the lines below it."""
    for part in re.split(f"^{re.escape(marker)}", block, flags=re.M)[1:]:
        head, *lines = part.splitlines()
        yield head, lines


def edit(file, lines):
    old, new = ("".join(f"{line[1:]}\n" for line in lines if line[0] == sign) for sign in "-+")
    text = file.read_text()
    assert not old or text.count(old) == 1, f"{file.name} does not have these lines:\n{old}"
    file.write_text(text.replace(old, new) if old else text + new)


def assert_shows(output, lines):
    """In this order, where … stands for the rest of a line."""
    printed = iter(" ".join(line.split()) for line in output.splitlines())
    for line in lines:
        pattern = re.escape(" ".join(line.split())).replace("…", ".*")
        assert any(re.fullmatch(pattern, each) for each in printed), f"No line '{line}' in:\n{output}"


def test_the_tutorial_leads_from_a_recording_through_a_finding_to_a_pass(examples, feynman):
    cwd, statuses = examples.parent, []
    shutil.copy(cwd / "conftest.py", examples / "tutorial")

    for kind, block in BLOCKS:
        for head, lines in parts(block, "--- " if kind == "diff" else "$ "):
            match kind, shlex.split(head):
                case "diff", [name]:
                    edit(Path(cwd, name), lines)
                case _, ["cd", folder]:
                    cwd /= folder
                case _, ["feynman", *arguments]:
                    done = feynman(*arguments, cwd=cwd)
                    assert_shows(done.output, lines)
                    statuses.append(done.status)
                case _, words:
                    run(*words, cwd=cwd)

    assert statuses == [0, 0, 0, 1, 1, 0, 1, 0, 0]
    assert {done.statuses[clause] for clause in ("FAULT-OUTCOME", "RACE-OUTCOME", "ORD-1")} == {"passed"}
