"""The mutants still fit the engine and the packs, and leave no required clause or ruling out."""

import re
import subprocess
import sys
from collections import Counter
from types import SimpleNamespace

from feynman_harness.oracles.violation import BUILT_IN
from feynman_harness.runner.catalogue import catalogue
from tests.mutants.catalogue import EXCUSED, MUTANTS
from tests.mutants.judging import judging, packs, reference
from tests.support.command import ROOT

NAMED = {clause for mutant in MUTANTS for clause in mutant.clauses}


def test_ids_are_unique():
    assert [id for id, count in Counter(mutant.id for mutant in MUTANTS).items() if count > 1] == []


def test_every_edit_applies_once_and_leaves_sound_python(tmp_path):
    """A syntax error or an undefined name would break the service, and that is no fault worth finding."""
    for mutant in MUTANTS:
        for file, text in mutant.sources().items():
            (tmp_path / f"{mutant.id} {file.replace('/', '.')}").write_text(text, encoding="utf-8")
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F821,F823", "."]

    ruff = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert ruff.returncode == 0, ruff.stdout + ruff.stderr


def test_every_named_item_exists_and_checks_its_clauses():
    suites = {item.partition("::")[0] for mutant in MUTANTS for item in mutant.fails}
    no_server = SimpleNamespace(url="", prefix="")
    with judging("reference", no_server, suites, "--collect-only") as finish:
        checked = {(planned.item, clause) for planned in finish().plan for clause in planned.clauses}
    named = {(item, c) for mutant in MUTANTS for item, clauses in mutant.fails.items() for c in clauses}

    assert {(item, clause) for item, clause in named - checked if clause not in BUILT_IN} == set()


def test_every_required_clause_has_a_mutant_or_a_reason():
    required = {id for id, clause in catalogue(reference(), packs()).items() if clause.level != "convention"}

    assert required - NAMED == EXCUSED.keys()


def test_every_ruling_and_decision_has_a_mutant():
    page = (ROOT / "docs/decisions.md").read_text(encoding="utf-8")
    rulings = re.findall(r"^\| ([EC]\d+) \|", page, re.MULTILINE)

    assert rulings
    assert {*rulings, "D-01", "D-02", "D-03", "D-04"} - {mutant.fault for mutant in MUTANTS} == set()
