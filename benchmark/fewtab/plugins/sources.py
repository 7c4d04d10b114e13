"""What a plugin's code depends on, found by reading its imports without running them."""

import ast
import json
import os
import re
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache, lru_cache
from importlib import metadata, util
from pathlib import Path
from typing import Any, NamedTuple

from fewtab.core.failures import INSTALLED
from fewtab.plugins import syntax
from fewtab.utils.hashing import digest

#: These are first-party code however they were installed.
BUILT_IN_PACKAGES = ("fewtab_methods", "fewtab_baselines")
#: Libraries that cannot move a score.
PLUMBING = {"filelock", "platformdirs", "psutil", "pydantic", "typing_extensions"}
NOT_FOLLOWED = sys.stdlib_module_names | PLUMBING | {"__main__"}
#: A file of these kinds counts as code where a module beside it names it.
COMPANIONS = {".c", ".cpp", ".cu", ".h", ".toml", ".yaml", ".yml"}
#: Asking which distribution holds a module reads every installed file list, which takes seconds.
DISTRIBUTIONS = {"sklearn": "scikit-learn", "xgboost": "xgboost-cpu", "ot": "POT"}

Root = tuple[str, Path | None]  # a module's name, with its file if it cannot be found by name


class Module(NamedTuple):
    path: Path
    package: str
    source: bytes
    companions: dict[Path, bytes]

    @property
    def byte_digest(self) -> str:
        return digest([self.source, *self.companions.values()])[:8]


class Dependencies(NamedTuple):
    modules: dict[str, Module]  # the first-party ones, roots first
    libraries: dict[str, str]  # each other top-level module's exact version
    uses_nn: bool  # it imports `fewtab.nn`
    #: A digest of code that has no file, such as a notebook's class.
    in_memory: str = ""

    @property
    def byte_digests(self) -> dict[str, str]:
        return {name: self.modules[name].byte_digest for name in sorted(self.modules)}

    def code_digest(self) -> str:
        """Return a digest of the first-party code without comments, layout and module paths."""
        contents = (
            (name, module.source, module.package, digest(list(module.companions.values())))
            for name, module in self.modules.items()
        )
        linked = _module_digests(*contents)
        if self.in_memory:
            return digest(self.in_memory, sorted(linked))
        return digest(linked[:1], sorted(linked[1:]))


@lru_cache(maxsize=256)
def _module_digests(*contents: tuple[str, bytes, str, str]) -> list[str]:
    """Return a digest for each module that has code, which covers the modules that it refers to."""
    names = frozenset(name for name, *_ in contents)
    forms = {
        name: [form, companions]
        for name, source, package, companions in contents
        if (form := _normal_form(source, package, names))
    }
    # Each round follows references one module further, as through a package's `__init__`.
    digests: dict[str, str] = {}
    for _ in forms:
        before, digests = digests, {name: _linked(f, digests) for name, f in forms.items()}
        if digests == before:
            break
    return list(digests.values())


def _linked(form: list[Any], digests: dict[str, str]) -> str:
    return digest(json.dumps(form, default=lambda reference: digests.get(reference.name, "")))


def dependencies(roots: Iterable[Root], packages: Collection[str] = ()) -> Dependencies:
    """Follow the imports of these modules, those inside functions too.

    A module is first-party if it is in one of `packages`, or was not installed from a distribution.
    The harness is not followed, as it declares versions.
    """
    modules: dict[str, Module] = {}
    libraries, uses_nn, queue = {}, False, list(roots)
    for name, path in queue:  # the loop appends to the queue
        top = name.partition(".")[0]
        if name in modules or (path is None and top in NOT_FOLLOWED):
            continue
        if path is None and top == "fewtab":
            uses_nn |= f"{name}.".startswith("fewtab.nn.")
        elif path is None and top not in packages and _is_library(top):
            libraries[top] = version(top)
        elif path := path or _find(name):
            module = modules[name] = _read(name, path)
            parents = [name.rpartition(".")[0]] if "." in name else []
            imports = _imported_names(module.source, module.package)
            queue += [(other, None) for other in (*imports, *parents)]
    return Dependencies(modules, dict(sorted(libraries.items())), uses_nn)


def is_hidden(name: str, folder: Path) -> bool:
    """Return whether the folder has this module, but importing the name finds another one."""
    paths = (folder / f"{name}.py", folder / name / "__init__.py")
    here = [path for path in paths if path.is_file()]
    return bool(here) and _find(name) not in here


def drop_stale_bytecode(source: Path) -> None:
    """Delete a module's cached bytecode if it may be older than the source.

    Python would trust it after an edit that keeps the file's size and falls within the same second.
    """
    with suppress(OSError, NotImplementedError):
        bytecode = Path(util.cache_from_source(os.fspath(source)))
        if bytecode.stat().st_mtime_ns <= source.stat().st_mtime_ns:
            bytecode.unlink()


@cache
def version(module: str) -> str:
    for name in (module, DISTRIBUTIONS.get(module, module)):
        try:
            return metadata.version(name)
        except metadata.PackageNotFoundError:
            pass
    if util.find_spec(module) is None:
        return "absent"
    return "+".join(map(metadata.version, sorted(set(_holders().get(module, []))))) or "unknown"


def minor_version(exact: str) -> str:
    """Return the part of a library's version that counts in a key.

    >>> minor_version("2.13.0+cpu"), minor_version("2.13.1"), minor_version("absent")
    ('2.13', '2.13', 'absent')
    """
    found = re.match(r"\d+(\.\d+)?", exact)
    return found[0] if found else exact


@cache
def _holders() -> dict[str, list[str]]:
    return dict(metadata.packages_distributions())


def _places(top: str) -> list[Path]:
    """Return a top-level package's folders, or a top-level module's file without its suffix."""
    spec = None if top == "__main__" else util.find_spec(top)
    if spec and spec.submodule_search_locations:
        return [Path(place) for place in spec.submodule_search_locations]
    return [Path(spec.origin).with_suffix("")] if spec and spec.origin else []


def _is_library(top: str) -> bool:
    return top not in BUILT_IN_PACKAGES and all(map(is_installed, _places(top)))


def is_in_site_packages(path: Path) -> bool:
    return not INSTALLED.isdisjoint(path.parts)


def is_installed(place: Path) -> bool:
    """Return whether a module is in site-packages, or was installed by `pip install --target`."""
    if is_in_site_packages(place):
        return True
    own = f"{place.name}/", f"{place.name}.py,"
    records = (path.read_text("utf-8") for path in place.parent.glob("*.dist-info/RECORD"))
    return any(line.startswith(own) for record in records for line in record.splitlines())


def _find(name: str) -> Path | None:
    top, *rest = name.split(".")
    stems = [place.joinpath(*rest) for place in _places(top)]
    paths = [path for stem in stems for path in (stem / "__init__.py", Path(f"{stem}.py"))]
    return next((path for path in paths if path.is_file() and _has_exact_case(path)), None)


def _has_exact_case(path: Path) -> bool:
    """Return whether the file's name on disk has exactly this spelling.

    Where file names ignore case, as on macOS, the class `Model` would otherwise match `model.py`.
    """
    named = path.parent if path.name == "__init__.py" else path
    return named.name in os.listdir(named.parent)  # noqa: PTH208 - it is called often


def _read(name: str, path: Path) -> Module:
    source = _content(path)
    named = (path.parent / text for text in _companion_names(source))
    companions = {file: _content(file) for file in named if file.is_file()}
    package = name if path.name == "__init__.py" else name.rpartition(".")[0]
    return Module(path, package, source, companions)


def _content(path: Path) -> bytes:
    return path.read_bytes().replace(b"\r\n", b"\n")


@lru_cache(maxsize=256)
def _parsed(source: bytes) -> ast.Module:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):  # importing it will fail, and say so
        return ast.parse("")


@lru_cache(maxsize=256)
def _companion_names(source: bytes) -> list[str]:
    constants = (node.value for node in syntax.nodes_of(_parsed(source), ast.Constant))
    texts = {text for text in constants if isinstance(text, str) and len(text) < 200}
    return sorted(t for t in texts if Path(t).suffix in COMPANIONS and Path(t).name == t)


@lru_cache(maxsize=256)
def _imported_names(source: bytes, package: str) -> list[str]:
    return syntax.imported_names(_parsed(source), package)


@lru_cache(maxsize=256)
def _normal_form(source: bytes, package: str, first_party: frozenset[str]) -> list[Any]:
    return syntax.normal_form(_parsed(source), package, first_party)
