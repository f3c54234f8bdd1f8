"""What the migration check is to do: the command's options over the target's [migration]."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from feynman_harness.errors import UsageError
from feynman_harness.oracles.migration_data import DATA
from feynman_harness.oracles.migration_locks import LOCK
from feynman_harness.oracles.migration_rerun import RERUN
from feynman_harness.target.spec import Migration, Target

ROLLING = "MIGRATION-ROLLING"


@dataclass(frozen=True)
class MigrationPlan:
    old: str
    new: str
    command: tuple[str, ...] = ()
    """With none, the migration is the new variant's `setup` and then its start."""
    online: bool = True
    traffic: Path | None = None

    @property
    def clauses(self) -> list[str]:
        return [DATA, RERUN, LOCK, ROLLING] if self.online else [DATA, RERUN]


def plan_for(target: Target, arguments: Mapping[str, Any]) -> MigrationPlan:
    table = target.migration or Migration()
    variants = {key: arguments.get(key) or getattr(table, key) for key in ("old", "new")}
    for key, variant in variants.items():
        if not variant:
            raise UsageError(
                f"The migration check needs --{key}, or `{key}` under [migration] in {target.path}."
            )
    target.service_for(*variants.values())
    file = target.traffic or target.shadow.traffic
    traffic = Path(arguments["traffic"]) if "traffic" in arguments else target.folder / file if file else None
    return MigrationPlan(**variants, command=tuple(table.command), online=table.online, traffic=traffic)
