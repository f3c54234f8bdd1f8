"""What a shadow run is to do: the command's options over the target's [shadow] over its packs'."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from feynman_harness import documents
from feynman_harness.errors import UsageError
from feynman_harness.postgres.successors import Renames
from feynman_harness.scenario.case import Case
from feynman_harness.target.pack import Pack
from feynman_harness.target.shadow_spec import Expected, Shadow
from feynman_harness.target.spec import Target
from feynman_harness.target.stack import Stack

PACK_FILE = "shadow/shadow.yaml"


@dataclass(frozen=True)
class MigratedCopy:
    """The old variant's database after a migration, for the new side to start from."""

    variant: str
    template: str
    renames: Renames
    compares_start: bool = True


@dataclass(frozen=True)
class Plan:
    old: str
    new: str
    traffic: Path | None
    replies: Path | None
    until: list[str]
    quiet_seconds: float | None
    ignore: list[str]
    expected: list[Expected]
    """The target's own come first."""
    required: range
    """The indexes of those that must occur. Any other must only if a case is named for it."""
    environments: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """A name in here is no variant, but the target with these settings."""
    prepare: Callable[[Stack], None] | None = None
    declared: Sequence[Case] = ()
    """Requests to send after the file's."""
    migrated: MigratedCopy | None = None


def pack_shadow(pack: Pack) -> Shadow:
    file = pack.folder / PACK_FILE
    return documents.load(Shadow, file) if file.is_file() else Shadow()


def make_plan(
    target: Target,
    packs: Sequence[Pack],
    old: str,
    new: str,
    traffic: Path | None,
    replies: Path | None = None,
) -> Plan:
    tables = [target.shadow, *map(pack_shadow, packs)]

    def expected_by(table: Shadow) -> list[Expected]:
        # What is to change from one variant to another is no excuse between any other two.
        is_this_pair = old != new and table.old in (None, old) and table.new in (None, new)
        return table.expected if is_this_pair else []

    return Plan(
        old=old,
        new=new,
        traffic=traffic,
        replies=replies,
        until=[query for table in tables for query in table.until],
        quiet_seconds=next((table.quiet_seconds for table in tables if table.quiet_seconds), None),
        ignore=[place for table in tables for place in table.ignore],
        expected=[expected for table in tables for expected in expected_by(table)],
        required=range(len(expected_by(target.shadow))),
    )


class Asked(NamedTuple):
    old: str
    new: str
    traffic: Path
    replies: Path | None
    record_from: str | None


def asked_for(
    target: Target, packs: Sequence[Pack], arguments: Mapping[str, Any], *, is_command: bool = False
) -> Asked | None:
    """The run that the command's options or the target's [shadow] ask for, if they ask for one."""
    has_nothing_else = is_command and not any(pack_shadow(pack).traffic for pack in packs)
    has_traffic = target.shadow.traffic or (
        (target.traffic or "traffic" in arguments) and target.shadow.old and target.shadow.new
    )
    if not (has_traffic or (is_command and arguments.keys() & set(Asked._fields)) or has_nothing_else):
        return None
    sources = [
        (target.shadow, target.folder),
        *((pack_shadow(p), (p.folder / PACK_FILE).parent) for p in packs),
    ]

    def setting(key: str) -> Any:
        is_file = key in ("traffic", "replies")
        if key in arguments:
            return Path(arguments[key]) if is_file else arguments[key]
        if key == "traffic" and target.traffic and not target.shadow.traffic:
            return target.folder / target.traffic
        # A recording belongs to its traffic, so a pack's is not lent to another's.
        for table, folder in sources[:1] if key == "replies" else sources:
            if value := getattr(table, key):
                return folder / value if is_file else value
        return None

    asked = Asked(
        setting("old"), setting("new"), setting("traffic"), setting("replies"), arguments.get("record_from")
    )
    for key in ("old", "new", "traffic", *(["replies"] if asked.record_from else [])):
        if not getattr(asked, key):
            raise UsageError(f"The shadow run needs --{key}, or `{key}` under [shadow] in {target.path}.")
    target.service_for(asked.old, asked.new)
    return asked
