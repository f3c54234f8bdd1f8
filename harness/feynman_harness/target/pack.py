"""A pack: a folder of clauses, matrices and suites. docs/packs.md describes the layout."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue

from feynman_harness import documents
from feynman_harness.documents import AnyCase, Document, Text
from feynman_harness.errors import UsageError, suggest
from feynman_harness.postgres.database import Relation
from feynman_harness.target.file import installed
from feynman_harness.target.spec import ClauseId, ModelReply, Request, Rule, Target

BUILTIN_FOLDER = Path(__file__).resolve().parent.parent / "builtin"


class Clause(Document):
    id: ClauseId
    source: Text
    level: Annotated[Literal["frozen", "safety", "convention"], AnyCase]
    says: Text
    advice: Text
    ruling: str = ""
    """The reading that is tested where the contract is unclear, such as "A key is unique for each user"."""
    covers: list[Text] = []
    """The rows of the contract's tables that it checks, for the generated reference."""


class RelationSpec(Document):
    columns: list[Text]
    select: Text
    optional: bool | list[Text] = False
    """The relation, or those of its columns, that a correct service may lack. `feynman doctor` only notes them."""

    def may_lack(self, column: str | None) -> bool:
        return self.optional if isinstance(self.optional, bool) else column in self.optional


class Option(Document):
    says: Text
    default: JsonValue = None


class Uncovered(Document):
    """A part of the contract that no clause checks, and why."""

    source: Text
    row: Text
    reason: Text


class Example(Document):
    says: Text
    request: Request


class Manifest(Document):
    name: Annotated[Text, Field(pattern=r"^[\w-]+$")]
    title: Text
    relations: dict[str, RelationSpec] = {}
    options: dict[str, Option] = {}
    rules: list[Rule] = []
    """Judged in the pack's sweeps and races. A rule's id is that of one of the pack's clauses."""
    bookkeeping: list[Text] = []
    """Tables and columns that recovery writes, and that are so no part of an operation's outcome."""
    model_replies: list[ModelReply] = []
    examples: list[Example] = []
    """What `feynman up` prints as curl lines."""
    calls: list[Literal["model", "callbacks"]] = []
    """The fakes that `feynman doctor` expects to be called after the driver's `exercise(lab, stack)`."""
    uncovered: list[Uncovered] = []
    blind_spots: list[Text] = []


@dataclass(frozen=True)
class Pack:
    folder: Path
    manifest: Manifest
    clauses: list[Clause]

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def suites(self) -> list[str]:
        return sorted(file.stem for file in self.folder.glob("suites/*.py") if not file.name.startswith("_"))

    def options(self, target: Target) -> dict[str, Any]:
        """The defaults, overridden by the target's [packs.NAME]."""
        defaults = {name: option.default for name, option in self.manifest.options.items()} | {
            "mapping": None
        }
        given = target.packs.get(self.name, {})
        for name in given.keys() - defaults.keys():
            raise _wrong(target, f"packs.{self.name}.{name}", f"unknown key. {suggest(name, defaults)}")
        return defaults | given

    def relations(self, target: Target) -> dict[str, Relation]:
        """The pack's own SELECTs, overridden by a ready mapping, overridden by the target's [relations]."""
        selects = self._ready_mapping(target) | target.relations
        return {
            name: Relation(selects.get(name, spec.select), tuple(spec.columns))
            for name, spec in self.manifest.relations.items()
        }

    def _ready_mapping(self, target: Target) -> dict[str, str]:
        name = self.options(target)["mapping"]
        files = {file.stem: file for file in self.folder.glob("mappings/*.yaml")}
        if name is not None and str(name) not in files:
            raise _wrong(
                target, f"packs.{self.name}.mapping", f"no such mapping. {suggest(str(name), files)}"
            )
        return documents.load(dict[str, str], files[name]) if name else {}


def load_pack(folder: Path) -> Pack:
    manifest = documents.load(Manifest, folder / "pack.yaml")
    files = sorted(file for file in folder.glob("clauses/*") if file.suffix.lower() in (".yaml", ".yml"))
    clauses = [clause for file in files for clause in documents.load(list[Clause], file)]
    if not clauses and folder != BUILTIN_FOLDER:
        raise UsageError(f"The pack in {folder} has no clauses. List them in clauses/*.yaml.")
    ids = [clause.id for clause in clauses]
    for rule in manifest.rules:
        if rule.id not in ids:
            problem = f"the rule '{rule.id}' is no clause of this pack, so it would never be judged"
            raise UsageError(f"{folder / 'pack.yaml'}: {problem}. {suggest(rule.id, ids)}")
    return Pack(folder.resolve(), manifest, clauses)


def packs_of(target: Target) -> list[Pack]:
    """The target's packs, after the built-in one that drives its operations and its shadow run."""
    shipped = installed("feynman.packs")
    packs = [load_pack(BUILTIN_FOLDER)]
    for name in target.contracts:
        folder = target.folder / name
        if not (folder / "pack.yaml").is_file():
            if name not in shipped:
                hint = suggest(name, shipped)
                raise _wrong(
                    target, "contracts", f"'{name}' is neither a pack nor a folder with pack.yaml. {hint}"
                )
            folder = shipped[name]
        packs.append(load_pack(folder))
    _check_names(target, packs)
    return packs


def relations_of(target: Target, packs: list[Pack]) -> Mapping[str, Relation]:
    relations: dict[str, Relation] = {}
    for pack in packs:
        for name, relation in pack.relations(target).items():
            if relations.setdefault(name, relation) != relation:
                raise _wrong(target, "contracts", f"two packs define the relation '{name}' differently")
    for name in target.relations.keys() - relations.keys():
        raise _wrong(
            target, f"relations.{name}", f"no pack in `contracts` reads it. {suggest(name, relations)}"
        )
    return relations


def _check_names(target: Target, packs: list[Pack]) -> None:
    names = [pack.name for pack in packs]
    for name in names:
        if names.count(name) > 1:
            raise _wrong(target, "contracts", f"two packs are named '{name}'")
    for name in target.packs.keys() - set(names):
        raise _wrong(target, f"packs.{name}", f"not in `contracts`. {suggest(name, names[1:])}")


def _wrong(target: Target, key: str, problem: str) -> UsageError:
    return UsageError(f"{target.path}:\n  {key}: {problem}")
