"""Importing a plugin by its entry point's name, as `module:Name` or as `file.py:Name`."""

import os
import sys
from collections.abc import Collection
from contextlib import nullcontext
from importlib import import_module, invalidate_caches, util
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from fewtab.core.failures import last_own_line, stop_if_debugging
from fewtab.plugins import entry_points, notebooks, sources
from fewtab.plugins.entry_points import Kind
from fewtab.plugins.notebooks import MAIN
from fewtab.plugins.sources import BUILT_IN_PACKAGES, Dependencies, Root
from fewtab.plugins.watching import watch
from fewtab.utils.errors import InputError, Unavailable, unknown
from fewtab.utils.hashing import digest

FILE_PREFIX = "fewtab_plugin_"  # of the module that a file.py becomes

#: For each module that holds a plugin: the digests of its code's files when it was imported.
_imported: dict[str, dict[str, str]] = {}


class Plugin(NamedTuple):
    value: object
    module: ModuleType

    def dependencies(self, packages: Collection[str] = ()) -> Dependencies:
        """Return the plugin's code and libraries.

        `packages` count as its code even if installed.
        """
        if self.module.__name__ == MAIN:
            return notebooks.dependencies(self.value, getattr(self.value, "__name__", "The plugin"))
        if not self.module.__name__.startswith(FILE_PREFIX):
            return sources.dependencies([(self.module.__name__, None)], packages)
        path = Path(self.module.__file__ or "")
        found = sources.dependencies([(path.stem, path)])
        for name in {*found.modules, *found.libraries} - {path.stem}:
            if sources.is_hidden(name, path.parent):
                raise InputError(
                    f"{path.name} imports {name}, but another module of that name hides the one "
                    "beside it. Rename it, or run each plugin in a command of its own."
                )
        return found

    def subject(self, found: Dependencies, values: object = ()) -> watch.Subject | None:
        """Describe the plugin for watching. A built-in one is not watched, and gives None."""
        name, file = self.module.__name__, getattr(self.module, "__file__", None)
        if watch.is_built_in(name):
            return None
        if name == MAIN or not file:
            return watch.Subject(name, Path.cwd(), found, (values, self.value))
        return watch.Subject(name, Path(file).parent, found, values)


def find(kind: Kind, target: str) -> Plugin:
    """Import a plugin from its current files, even if they were edited since the last import."""
    noun = kind.removesuffix("s")
    place, _, attribute = _address(kind, target).rpartition(":")
    if place.endswith(".py") and not os.path.isfile(place):  # noqa: PTH113 - never raises
        raise InputError(f"There is no file {place}.")
    if ":" in target and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # as `python -m` would find a package that lies here
    try:
        module = _import_file(Path(place).resolve()) if place.endswith(".py") else _import(place)
    except (Exception, SystemExit) as error:
        if line := last_own_line(error):
            stop_if_debugging(error)
        name, cause = target.rpartition(":")[2], f"{type(error).__name__}: {error}{line}"
        raise Unavailable(f"The {noun} {name} cannot be imported: {cause}") from error
    if not hasattr(module, attribute):
        names = [name for name in vars(module) if not name.startswith("_")]
        raise unknown(f"name in {place}", attribute, names)
    return Plugin(getattr(module, attribute), module)


def file_of(target: str) -> Path | None:
    place = target.rpartition(":")[0]
    return Path(place) if place.endswith(".py") else None


def anchored(target: str, folder: Path) -> str:
    """Return the target with its file's path made absolute. A relative path starts at `folder`."""
    if file := file_of(target):
        try:
            return f"{(folder / file.expanduser()).resolve()}:{target.rpartition(':')[2]}"
        except (OSError, RuntimeError, ValueError) as error:
            raise InputError(f"There is no file {file}: {error}") from error
    return target


def described(target: str, here: Path) -> str:
    """Return the target with a short path: relative to `here`, or else only its last two parts."""
    if not (file := file_of(target)):
        return target
    short = file.relative_to(here) if file.is_relative_to(here) else Path(*file.parts[-2:])
    return f"{short.as_posix()}:{target.rpartition(':')[2]}"


def _address(kind: Kind, target: str) -> str:
    if ":" in target:
        return target
    if target.endswith(".py"):
        raise InputError(f"Name the class too: {target}:Class.")
    if target not in entry_points.addresses(kind):
        raise unknown(kind.removesuffix("s"), target, entry_points.addresses(kind))
    return entry_points.address(kind, target)


def _import(name: str) -> ModuleType:
    if name == MAIN:
        return import_module(name)
    _forget_if_edited(name, (name, None))
    with nullcontext() if watch.is_built_in(name) else watch.importing(name):
        return import_module(name)


def _import_file(path: Path) -> ModuleType:
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for the helpers beside it
    name = FILE_PREFIX + digest(str(path))
    _forget_if_edited(name, (name, path))
    with watch.importing(name):
        if name not in sys.modules:
            spec = util.spec_from_file_location(name, path)
            assert spec and spec.loader
            module = sys.modules[name] = util.module_from_spec(spec)
            try:
                spec.loader.exec_module(module)
            except BaseException:
                del sys.modules[name]
                raise
    return sys.modules[name]


def _forget_if_edited(name: str, root: Root) -> None:
    """Unload every plugin that has an edited file, so that Python imports it anew."""
    if name not in _imported or root[1]:
        invalidate_caches()
    found = sources.dependencies([root])
    now = found.byte_digests
    for other, before in list(_imported.items()):
        if edited := {module for module in now if before.get(module, now[module]) != now[module]}:
            # A plugin may build on fewtab's own methods, whose classes other code still holds.
            spared = {module for module in before if module.startswith(BUILT_IN_PACKAGES)}
            for module in before.keys() - (set() if edited & spared else spared):
                sys.modules.pop(module, None)
            del _imported[other]
    if name not in _imported:
        for module_file in found.modules.values():
            sources.drop_stale_bytecode(module_file.path)
        if _may_be_outdated(found):
            for module in now:
                if not module.startswith(BUILT_IN_PACKAGES):
                    sys.modules.pop(module, None)
    _imported[name] = now


def _may_be_outdated(found: Dependencies) -> bool:
    """Return whether the user imported one of these modules, and may have edited it afterwards."""
    known = {module for digests in _imported.values() for module in digests}
    theirs = [
        module_file.path
        for module, module_file in found.modules.items()
        if module in sys.modules and module not in known
        if not module.startswith(BUILT_IN_PACKAGES)
    ]
    if not theirs:
        return False
    import psutil

    started = psutil.Process().create_time() - 1  # it is known to about a second
    return any(path.stat().st_mtime > started for path in theirs)
