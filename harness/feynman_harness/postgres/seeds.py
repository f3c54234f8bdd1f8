"""Loading a seed file, as written by hand or by pg_dump, with PostgreSQL's own programs."""

import codecs
import gzip
import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from feynman_harness.errors import StartError, UsageError
from feynman_harness.postgres.programs import find_programs, install_advice
from feynman_harness.process import Process

ARCHIVES = (b"PGDMP", b"toc.dat\0")  # how pg_dump's custom and tar formats begin
GZIP = b"\x1f\x8b"
LONGEST_SECONDS = 3600


def load_seed(path: Path, url: str, cwd: Path) -> None:
    options = conninfo_to_dict(url)
    env = {"PGPASSWORD": str(options.pop("password", "")), "PGCLIENTENCODING": "UTF8"}
    with tempfile.TemporaryDirectory(prefix="feynman-seed-") as scratch:
        try:
            script = _as_script(path, Path(scratch))
        except (OSError, EOFError) as error:
            raise UsageError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
        arguments = ["--no-psqlrc", "--no-password", "--quiet", "--output", os.devnull]
        arguments += ["--set", "ON_ERROR_STOP=1", "--dbname", make_conninfo(**options)]  # type: ignore[arg-type]
        _run("psql", [*arguments, "--file", str(script)], path, Path(scratch), env, cwd)


def _as_script(path: Path, scratch: Path) -> Path:
    """The file as plain SQL with plain line ends: itself, or a copy in `scratch`."""
    script = scratch / path.name
    with (path / "toc.dat" if path.is_dir() else path).open("rb") as file:
        start = file.readline(4096)
    if start.startswith(ARCHIVES):
        _run("pg_restore", ["--file", str(script), str(path.absolute())], path, scratch, {}, scratch)
        return script
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise UsageError(f"{path} is UTF-16 text. Save it as UTF-8.")
    is_packed = start.startswith(GZIP)
    # The first line says how lines end. Any other carriage return is data.
    first_end = None if is_packed else re.search(rb"\r\n?", start)
    needs_copy = is_packed or first_end
    with (
        gzip.open(path) if is_packed else path.open("rb") as lines,
        open(script if needs_copy else os.devnull, "wb") as copy,  # noqa: PTH123
    ):
        for line in lines:
            if line.startswith(rb"\connect "):
                raise UsageError(f"{path} connects to another database. Use pg_dump without --create.")
            copy.write(line.replace(first_end[0], b"\n") if first_end else line)
    return script if needs_copy else path.absolute()


def _run(
    name: str, arguments: list[str], seed: Path, scratch: Path, env: Mapping[str, str], cwd: Path
) -> None:
    program = shutil.which(name, path=find_programs()) or shutil.which(name)
    if program is None:
        raise UsageError(f"Loading {seed.name} needs {name}. Install it: {install_advice()}")
    log = scratch / f".{name}.log"
    with Process(name, [program, *arguments], log, env={**os.environ, **env}, cwd=cwd) as process:
        if process.wait(LONGEST_SECONDS):
            raise StartError(
                f"The seed file {seed.name} failed: {process.log_tail()}".replace(f"{scratch}/", "")
            )
