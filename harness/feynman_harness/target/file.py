"""Finding and loading a target file."""

from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

from feynman_harness import documents
from feynman_harness.errors import UsageError, suggest
from feynman_harness.target.spec import Target

DEFAULT_FILE = "feynman.toml"


def installed(group: str) -> dict[str, Path]:
    """The folder of each package that is registered in an entry-point group."""
    specs = {entry.name: find_spec(entry.module) for entry in entry_points(group=group)}
    return {name: Path(spec.origin).parent for name, spec in specs.items() if spec and spec.origin}


def load_target(name: str) -> Target:
    """`name` is a file, its folder, or an installed target such as `reference`."""
    path = _locate(name)
    target = documents.load(Target, path)
    target._path = path.absolute()
    named = [("driver", target.driver)] if target.driver else []
    for service in map(target.service_for, (None, *target.variants)):
        named += [("seed", file) for file in service.seed]
    for key, file in named:
        if not (target.folder / file).is_file():
            raise UsageError(f"{path}:\n  {key}: there is no file '{file}' in {target.folder}")
    return target


def _locate(name: str) -> Path:
    path = Path(name)
    if path.is_file():
        return path
    if (path / DEFAULT_FILE).is_file():
        return path / DEFAULT_FILE
    shipped = installed("feynman.targets")
    if name in shipped:
        return shipped[name] / f"{name}.toml"
    if name == DEFAULT_FILE:
        # Falling back to the reference engine would turn a user's CI green for the wrong service.
        raise UsageError(
            f"There is no {DEFAULT_FILE} in {Path.cwd()}. Write one with `feynman init`, name one with "
            "--target FILE, or try the reference engine with --target reference."
        )
    nearby = [str(file) for file in path.parent.glob("*.toml")]
    raise UsageError(f"There is no target file '{name}'. {suggest(name, [*shipped, *nearby])}")
