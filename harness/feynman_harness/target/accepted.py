"""The file of accepted findings that lies beside a target file. `feynman accept` writes it."""

import datetime
import tomllib
from collections.abc import Iterable
from pathlib import Path

from feynman_harness import documents
from feynman_harness.documents import Document, Text
from feynman_harness.errors import UsageError
from feynman_harness.target.spec import Target

HEADING = "# Each entry excuses one cause of one clause. Delete it when the cause is fixed.\n"


class Accepted(Document):
    clause: Text
    cause: Text
    reason: Text
    date: datetime.date | None = None

    def excuses(self, clause: str, cause: str) -> bool:
        return (self.clause.lower(), self.cause) == (clause.lower(), cause.strip())


class AcceptedFile(Document):
    accepted: list[Accepted] = []


def file_of(target: Target) -> Path:
    """`feynman.accepted.toml` for `feynman.toml`, so that two targets in one folder share nothing."""
    return target.path.with_suffix(".accepted.toml")


def read(target: Target) -> list[Accepted]:
    file = file_of(target)
    return documents.load(AcceptedFile, file).accepted if file.exists() else []


def add(target: Target, entries: Iterable[Accepted]) -> list[Accepted]:
    """Append the entries that are new, and return them. The file's comments and order stay as they are."""
    import tomli_w  # every run reads the file, and only this command writes it

    file, known = file_of(target), read(target)
    added: list[Accepted] = []
    for entry in entries:
        if not any(other.excuses(entry.clause, entry.cause) for other in (*known, *added)):
            added.append(entry)
    text = "".join(f"\n[[accepted]]\n{tomli_w.dumps(entry.model_dump())}" for entry in added)
    try:
        if file.exists():
            tomllib.loads(documents.read_text(file) + text)
        else:
            text = HEADING + text
        content = text.encode(errors="replace")
        with file.open("ab") as stream:
            stream.write(content)
    except tomllib.TOMLDecodeError:
        raise UsageError(f"Cannot add to {file}. Write each of its entries under [[accepted]].") from None
    except OSError as error:
        raise UsageError(f"Cannot write {file}: {error.strerror}") from error
    return added
