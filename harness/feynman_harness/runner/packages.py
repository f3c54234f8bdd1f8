"""Importing a pack's Python, whether it is installed or just a folder."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from types import ModuleType

from feynman_harness.errors import UsageError
from feynman_harness.target.file import installed
from feynman_harness.target.pack import BUILTIN_FOLDER, Pack
from feynman_harness.target.spec import Target

BUILTIN_PACKAGE = "feynman_harness.builtin"
FOLDER_PACKAGE_PREFIX = "feynman_pack_"


def installed_packages() -> dict[str, str]:
    return {entry.name: entry.module for entry in entry_points(group="feynman.packs")}


def package_name(pack: Pack) -> str:
    if pack.folder == BUILTIN_FOLDER:
        return BUILTIN_PACKAGE
    for name, folder in installed("feynman.packs").items():
        if folder.resolve() == pack.folder:
            return installed_packages()[name]
    return FOLDER_PACKAGE_PREFIX + pack.name.replace("-", "_")


def import_driver(pack: Pack) -> ModuleType | None:
    """Make the pack importable, and return its driver.py, which holds its fixtures."""
    name = package_name(pack)
    if name.startswith(FOLDER_PACKAGE_PREFIX) and name not in sys.modules:
        # The folder's own name may hold a space, or be that of some other package.
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(pack.folder)]
        sys.modules[name] = module_from_spec(spec)
    return import_module(f"{name}.driver") if (pack.folder / "driver.py").is_file() else None


def import_target_driver(target: Target) -> ModuleType | None:
    """The target's optional Python file: `token(user)`, and fixtures that override the packs'."""
    if target.driver is None:
        return None
    path = target.folder / target.driver
    spec = spec_from_file_location("feynman_target_driver", path)
    if spec is None or spec.loader is None:
        raise UsageError(f"{target.path}:\n  driver: {target.driver} is not a Python file")
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
