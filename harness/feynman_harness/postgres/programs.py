"""Finding PostgreSQL's server programs on this machine."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

OLDEST_VERSION = 14
INSTALL_FOLDERS = (
    "usr/lib/postgresql/*/bin",  # Debian and Ubuntu
    "usr/pgsql-*/bin",  # Red Hat
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
)


def find_programs() -> Path | None:
    """The first folder that holds both initdb and a recent enough postgres."""
    for folder in _candidates():
        if shutil.which("initdb", path=folder) and shutil.which("postgres", path=folder):
            version = re.search(r"\d+", _output(folder / "postgres", "--version"))
            if version and int(version[0]) >= OLDEST_VERSION:
                return folder
    return None


def install_advice() -> str:
    if shutil.which("brew"):
        return "brew install postgresql@17"
    if shutil.which("dnf"):
        return "sudo dnf install postgresql-server"
    return "sudo apt-get install postgresql"


def _candidates() -> Iterator[Path]:
    for program in ("initdb", "postgres"):
        if found := shutil.which(program):
            yield Path(found).resolve().parent
    if pg_config := shutil.which("pg_config"):
        yield Path(_output(Path(pg_config), "--bindir").strip())
    for pattern in INSTALL_FOLDERS:
        yield from sorted(Path("/").glob(pattern), reverse=True)
    yield Path(sys.prefix, "postgresql", "bin")  # where `make` puts conda-forge's build


def _output(program: Path, option: str) -> str:
    return subprocess.run([program, option], capture_output=True, text=True, check=False).stdout
