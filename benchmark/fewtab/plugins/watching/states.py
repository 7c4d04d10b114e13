"""The present state of each kind of input, as a digest."""

import hashlib
import os
import stat
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from importlib import machinery, util
from pathlib import Path

from fewtab.plugins import sources
from fewtab.plugins.inputs import ABSENT, Kind
from fewtab.plugins.watching import databases
from fewtab.utils.disk import cache_folder
from fewtab.utils.hashing import digest

#: These libraries count by their minor version, as they do for a built-in method. Any other
#: installed package is a helper, and counts by the content of its files.
FRAMEWORKS = {
    "catboost", "joblib", "lightgbm", "matplotlib", "numpy", "pandas", "pyarrow", "safetensors",
    "scipy", "sklearn", "threadpoolctl", "torch", "transformers", "xgboost",
}  # fmt: skip
#: fewtab and Python make these beside a plugin, so they do not count in the list of a folder.
GENERATED = {"__pycache__", "reports", "results"}


def of(kind: Kind, target: str, ignored: Collection[str] = ()) -> str:
    """Return an input's current state. `target` is a path, or a module's or variable's name."""
    match kind:
        case "file":
            return of_file(target)
        case "folder":
            return of_names(names_in(target), ignored)
        case "link":
            return of_link(Path(target))
        case "code":
            return of_code(Path(target))
        case "module":
            return of_module(target)
        case "variable":
            return digest(target, os.environ[target]) if target in os.environ else ABSENT
        case "variables":
            return digest({k: v for k, v in os.environ.items() if k.upper().startswith(target)})


def of_file(path: str | Path) -> str:
    """Return a file's state.

    A pipe or device is never opened, as that could block or consume it.
    """
    try:
        found = os.stat(path)  # noqa: PTH116 - it is called often
        if not stat.S_ISREG(found.st_mode):
            return "folder" if stat.S_ISDIR(found.st_mode) else "special"
        state, keeps_a_log = _content(path, _stamp(found))
        if keeps_a_log:
            with suppress(FileNotFoundError):
                log = databases.log_of(path).stat()
                return _checkpointed(path, _stamp(found), _stamp(log)) or state
        return state
    except PermissionError:
        return "unreadable"
    except (OSError, ValueError):
        return ABSENT


def of_link(path: Path) -> str:
    """Return a link's state, which is a digest of its target.

    An absolute link into its own project leads outside a copy of the project, so copying changes
    it.
    """
    try:
        target = path.readlink()
    except (OSError, ValueError):
        return ABSENT
    return digest(target.as_posix(), target.is_absolute() and share_a_project(target, path.parent))


def names_in(folder: str) -> list[str] | None:
    """Return the names in a folder that count as inputs, or None if it cannot be listed."""
    try:
        paths, cache = list(Path(folder).iterdir()), cache_folder().absolute()
    except (OSError, ValueError):
        return None
    names = {path.name for path in paths if path != cache} - GENERATED
    return sorted(
        n for n in names if not n.startswith(".") and not databases.is_companion(n, names)
    )


def within(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yield every path that counts in a folder, at any depth.

    Links are followed, except in cycles.
    """
    for name in names_in(str(folder)) or ():
        yield (path := folder / name)
        if path.is_dir() and (real := path.resolve()) not in above:
            yield from within(path, above | {real})


def of_names(names: Iterable[str] | None, ignored: Collection[str] = ()) -> str:
    if names is None:
        return ABSENT
    return digest([name for name in names if Path(name).suffix not in ignored])


def of_code(place: Path) -> str:
    """Return the state of a module's file, or of a package's folder with every file in it."""
    if not place.is_dir():
        return of_file(place)
    found: dict[str, str] = {}
    for folder, folders, files in os.walk(place):
        folders[:] = [name for name in folders if name != "__pycache__"]
        found |= {f"{folder[len(str(place)) :]}/{n}": of_file(f"{folder}/{n}") for n in files}
    return digest(found)


def of_module(name: str) -> str:
    if name in FRAMEWORKS:
        return sources.minor_version(sources.version(name))
    return of_places(places_of(name))


def of_places(places: list[Path]) -> str:
    states = [of_code(place) for place in places]
    return states[0] if len(states) == 1 else digest(states) if states else ABSENT


def places_of(name: str) -> list[Path]:
    """Find a module's file without importing it. An installed package is taken whole."""
    top, *rest = name.split(".")
    try:
        spec = util.find_spec(top)
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    if not (folders := [Path(place) for place in spec.submodule_search_locations or ()]):
        return [Path(spec.origin)] if spec.origin and spec.has_location and not rest else []
    if not rest and all(map(is_installed, folders)):
        return folders
    for stem in (folder.joinpath(*rest) for folder in folders):
        for path in (stem / "__init__.py", *(Path(f"{stem}{s}") for s in machinery.all_suffixes())):
            if path.is_file():
                return [path]
    return []


@lru_cache(maxsize=1024)
def is_installed(place: Path) -> bool:
    """Return whether a top-level package's folder, or a top-level module's file, is installed."""
    return sources.is_installed(place.with_name(place.name.partition(".")[0] or place.name))


def is_installed_package(top: str) -> bool:
    return any(place.is_dir() for place in places_of(top))


def is_native(top: str) -> bool:
    """Tell whether a loaded package has a compiled module, which Python cannot load twice."""
    modules = (m for name, m in list(sys.modules.items()) if name.partition(".")[0] == top)
    loaders = (getattr(module, "__loader__", None) for module in modules)
    return any(isinstance(loader, machinery.ExtensionFileLoader) for loader in loaders)


def share_a_project(path: Path, folder: Path) -> bool:
    """Return whether a path and a folder are in one project, and so would move together.

    Sharing only the home folder, or a folder as high up as `/tmp`, is not enough.
    """
    if path.is_relative_to(folder):
        return folder != folder.parent
    common = next((above for above in folder.parents if path.is_relative_to(above)), None)
    if common is None or sources.is_in_site_packages(folder):
        return False
    return len(common.parts) > 2 and not Path.home().is_relative_to(common)


def _stamp(found: os.stat_result) -> tuple[int, ...]:
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


@lru_cache(maxsize=100_000)
def _content(path: str | Path, stamp: tuple[int, ...]) -> tuple[str, bool]:
    """Return a file's digest, and whether it is a database that keeps its commits in a log."""
    with Path(path).open("rb") as file:
        keeps_a_log = databases.keeps_a_log(file)
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest()[:16], keeps_a_log


@lru_cache(maxsize=256)
def _checkpointed(path: str | Path, *stamps: tuple[int, ...]) -> str:
    return (databases.checkpointed(path) or "")[:16]
