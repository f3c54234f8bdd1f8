"""The report's files in the output folder."""

import json
from pathlib import Path

from feynman_harness import documents
from feynman_harness.errors import UsageError
from feynman_harness.report import html, junit, markdown
from feynman_harness.report.model import Report

MAX_REPORT_BYTES = 512 * 2**20
RENDERERS = {
    "report.json": lambda report: report.model_dump_json(indent=1) + "\n",
    "junit.xml": junit.render,
    "report.md": markdown.render,
    "report.html": html.render,
}


def clear(folder: Path) -> None:
    """Remove an earlier run's files, so that a run that dies cannot leave an old PASS to be read."""
    try:
        for name in RENDERERS:
            (folder / name).unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot use {folder} for --out: {error.strerror}") from error


def write(report: Report, folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, render in RENDERERS.items():
            (folder / name).write_text(render(report), encoding="utf-8")
    except OSError as error:
        raise UsageError(f"Cannot write the report into {folder}: {error.strerror}") from error


def read(path: Path) -> Report:
    """`path` is a report.json, or its folder."""
    path = path / "report.json" if path.is_dir() else path
    try:
        data = json.loads(documents.read_text(path, MAX_REPORT_BYTES))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not a report.json: {error}") from None
    if not isinstance(data, dict) or "format" not in data:
        raise UsageError(f"{path} is not a report.json: it has no `format`")
    if data["format"] != 1:
        raise UsageError(f"{path} has format {data['format']!r}, and this version reads format 1")
    return documents.validate(Report, data, path)
