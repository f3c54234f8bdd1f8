"""The mutants in areas/, and the copy of the engine that each is applied to."""

import shutil
from pathlib import Path

from pydantic import Field

from feynman_harness import documents
from feynman_harness.documents import Document, Text
from tests.support.command import ROOT

HERE = Path(__file__).parent
ENGINE = ROOT / "src" / "feynman_engine"
LEAVE_A_MARK = '\nopen(__file__ + ".ran", "w").close()\n'


class Edit(Document):
    file: Text
    old: str
    new: str


class Mutant(Document):
    id: Text
    fault: Text
    """The ruling, decision or section that it breaks."""
    says: Text
    edits: list[Edit] = Field(min_length=1)
    fails: dict[str, list[Text]] = Field(min_length=1)
    """The items to run, and the clauses that each must fail."""
    waits_for: Text | None = None
    """For a fault that shows as something that never happens: words from the finding that says so."""

    @property
    def clauses(self):
        return list(dict.fromkeys(clause for clauses in self.fails.values() for clause in clauses))

    @property
    def changes_the_schema(self):
        return any(edit.file.startswith("db/migrations/") for edit in self.edits)

    @property
    def searches(self):
        """Whether a sweep or a race search has to find it."""
        return any("/races::" in item or "survives_a_fault" in item for item in self.fails)

    def sources(self, engine=ENGINE):
        """The new text of each file that it edits."""
        texts = {edit.file: (engine / edit.file).read_text(encoding="utf-8") for edit in self.edits}
        for edit in self.edits:
            if (count := texts[edit.file].count(edit.old)) != 1:
                raise ValueError(f"{self.id}: {edit.file} has this {count} times, not once:\n{edit.old}")
            texts[edit.file] = texts[edit.file].replace(edit.old, edit.new)
        return texts

    def plant(self, engine, copy):
        """Returns the marks that the edited modules leave once they have been imported."""
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(engine, copy)  # keeps the times, and so the bytecode of what is not edited
        for file, text in self.sources(engine).items():
            (copy / file).write_text(text + LEAVE_A_MARK, encoding="utf-8")
        return {copy / f"{edit.file}.ran" for edit in self.edits}


MUTANTS = [
    mutant for file in sorted(HERE.glob("areas/*.yaml")) for mutant in documents.load(list[Mutant], file)
]
EXCUSED = documents.load(dict[str, Text], HERE / "excused.yaml")
