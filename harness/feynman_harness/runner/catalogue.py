"""Every clause that applies to a target: its packs' and its own rules."""

import hashlib
from collections.abc import Sequence

from feynman_harness.errors import UsageError
from feynman_harness.target.pack import Clause, Pack
from feynman_harness.target.spec import Target


def catalogue(target: Target, packs: Sequence[Pack]) -> dict[str, Clause]:
    rules = [
        Clause(id=rule.id, source=target.path.name, level="frozen", says=rule.says, advice=rule.advice)
        for rule in target.rules
    ]
    clauses: dict[str, Clause] = {}
    builtin, *contracts = packs
    for clause in (*rules, *(clause for pack in (*contracts, builtin) for clause in pack.clauses)):
        if clause.id in clauses:
            raise UsageError(f"{target.path}: two clauses or rules have the id '{clause.id}'")
        clauses[clause.id] = clause
    return clauses


def is_required(clause: Clause, target: Target) -> bool:
    return clause.level != "convention" or target.conventions


def contract_hash(target: Target, packs: Sequence[Pack]) -> str:
    """Changes whenever what is demanded changes: any file of a pack, or a rule or operation of the target."""
    digest = hashlib.sha256()
    digest.update(target.model_dump_json(exclude={"name", "service", "variants", "auth", "waivers"}).encode())
    for pack in packs:
        for file in sorted(pack.folder.rglob("*")):
            if file.suffix in (".py", ".yaml", ".yml", ".toml", ".jsonl", ".sql"):
                digest.update(f"\0{pack.name}/{file.relative_to(pack.folder).as_posix()}\0".encode())
                digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()
