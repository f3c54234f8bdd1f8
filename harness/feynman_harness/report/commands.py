"""The commands that a report offers. They and the report hold no absolute path, so they work in any checkout."""

import os
import shlex
from pathlib import Path

from feynman_harness.report.model import Report

DEFAULT_FOLDER = "feynman-report"


def add_to(report: Report, folder: Path) -> None:
    """Give each finding its commands, and make the subject's paths relative to the working directory."""
    subject = report.subject
    subject.working_directory = os.path.relpath(Path.cwd(), folder.resolve())
    is_installed = not Path(subject.target_file).is_absolute()
    if not is_installed:
        subject.target_file = os.path.relpath(subject.target_file)
    for name, value in subject.arguments.items():
        if isinstance(value, str) and value.startswith("/") and os.access(value, os.F_OK):
            subject.arguments = subject.arguments | {name: os.path.relpath(value)}
            subject.path_arguments.append(name)
    source = os.path.relpath(folder)
    options = [] if source == DEFAULT_FOLDER else ["--from", f"{source}/report.json"]
    for finding in report.findings:
        finding.replay = shlex.join(["feynman", "replay", finding.id, *options])
        if finding.cause and not finding.accepted and not is_installed:
            # The reason is left blank, so that a pasted command accepts nothing before its author has thought.
            finding.accept = shlex.join(["feynman", "accept", finding.id, *options, "--reason", ""])
