"""A digest of the code under test, by which a replay tells a fix from a failure that merely did not recur."""

import hashlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from feynman_harness.target.spec import Target

# What a run, or a shell that captures it, leaves beside the code.
OUTPUT_SUFFIXES = (".log", ".out", ".err", ".txt", ".pid", ".pyc")
GIT_STATE = (["rev-parse", "HEAD"], ["diff", "HEAD"])


def fingerprint(target: Target, variant: str | None) -> str:
    """Covers the service's settings, the files in the target's folder, and what git tracks around it."""
    digest = hashlib.sha256(target.service_for(variant).model_dump_json().encode())
    for file in _files(target.folder):
        with file.open("rb") as content:
            digest.update(hashlib.file_digest(content, "sha256").digest())
    for arguments in GIT_STATE:
        try:
            digest.update(subprocess.run(["git", *arguments], cwd=target.folder, capture_output=True).stdout)
        except FileNotFoundError:
            break
    return digest.hexdigest()[:16]


def _files(root: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if _may_hold_code(Path(parent, name)))
        for file in sorted(Path(parent, name) for name in names):
            if file.suffix not in OUTPUT_SUFFIXES and file.is_file() and os.access(file, os.R_OK):
                yield file


def _may_hold_code(folder: Path) -> bool:
    is_made = any(os.access(folder / mark, os.F_OK) for mark in ("report.json", "pyvenv.cfg"))
    return not (is_made or folder.name.startswith(".") or folder.name == "node_modules")
