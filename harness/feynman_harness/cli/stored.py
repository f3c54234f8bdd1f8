"""Finding again what a stored report speaks of, in this checkout or in the one that it was made in."""

from pathlib import Path

from pydantic import JsonValue

from feynman_harness.errors import UsageError, suggest
from feynman_harness.report import files
from feynman_harness.report.model import Finding
from feynman_harness.report.text import printable
from feynman_harness.target.file import load_target


class StoredReport:
    def __init__(self, source: Path) -> None:
        self.source = source
        self.folder = source if source.is_dir() else source.parent
        self.report = files.read(source)

    def finding(self, id: str) -> Finding:
        for finding in self.report.findings:
            if finding.id.lower() == id.strip().lower():
                return finding
        known = (finding.id for finding in self.report.findings)
        raise UsageError(f"{self.source} has no finding '{id}'. {suggest(id, known)}")

    def target(self) -> str:
        subject = self.report.subject
        file = self._home() / subject.target_file
        name = str(file) if file.is_file() else subject.target_file
        if subject.working_directory is not None and not self._is_about(name):
            raise UsageError(
                f"The report is about '{subject.target}', and {name} describes another service. "
                "Name the target file with --target."
            )
        return name

    def arguments(self) -> dict[str, JsonValue]:
        subject, home = self.report.subject, self._home().absolute()
        return {
            name: str(home / str(value)) if name in subject.path_arguments else value
            for name, value in subject.arguments.items()
        }

    def _home(self) -> Path:
        """The folder that the report's paths start from: this one, if it holds the target, else the run's own."""
        subject = self.report.subject
        there = (self.folder / (subject.working_directory or "")).resolve()
        is_here = Path(subject.target_file).is_file() and self._is_about(subject.target_file)
        return there if not is_here and (there / subject.target_file).is_file() else Path()

    def _is_about(self, target: str) -> bool:
        return printable(load_target(target).name) == printable(self.report.subject.target)
