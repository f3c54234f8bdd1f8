"""What keeps the repository honest: no suite goes unrun, and the generated reference is current."""

import re

from feynman_harness.target.file import load_target
from feynman_harness.target.pack import packs_of
from tests.support.command import ROOT, feynman

BINDING = re.compile(r"^from feynman_contracts\.(\w+)\.suites\.(\w+) import \*", re.MULTILINE)


def test_each_suite_is_bound_once_in_a_file_of_its_own():
    """Two star imports in one file can hide each other's tests."""
    files = [
        file
        for folder in ("contract", "concurrency", "e2e")
        for file in ROOT.glob(f"tests/{folder}/test_*.py")
    ]
    bindings = [BINDING.findall(file.read_text()) for file in files]
    suites = [(pack.name, suite) for pack in packs_of(load_target("reference"))[1:] for suite in pack.suites]

    assert max(map(len, bindings)) == 1
    assert sorted(binding for found in bindings for binding in found) == sorted(suites)


def test_the_clause_reference_is_current():
    generated = feynman("explain", "--target", "reference", "--markdown", cwd=ROOT).output

    assert (ROOT / "docs/clauses.md").read_text() == generated, "Run `make docs`"


def test_links_between_the_docs_lead_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^):#]+)[#)]", page.read_text())]

    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
