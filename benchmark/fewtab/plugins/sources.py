"""What a piece of code depends on, found by reading its imports without running them."""

import ast
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import metadata, util
from pathlib import Path
from typing import NamedTuple

from fewtab.utils.hashing import digest

#: Libraries that cannot move a score.
PLUMBING = {"filelock", "platformdirs", "psutil", "pydantic", "typing_extensions"}
#: `fewtab` exports these for callers of methods. Through them all would depend on the reports.
CALLERS = ("fewtab.api.", "fewtab.sklearn_api.")
#: A file of these kinds counts as code where a module beside it names it.
COMPANIONS = {".c", ".cpp", ".cu", ".h", ".toml", ".yaml", ".yml"}
#: Asking which distribution holds a module reads every installed file list, which takes seconds.
DISTRIBUTIONS = {"sklearn": "scikit-learn", "xgboost": "xgboost-cpu", "ot": "POT"}


class Dependencies(NamedTuple):
    code: dict[str, str]  # a digest for each first-party module
    libraries: dict[str, str]  # a version for each of the others


def dependencies(roots: Iterable[tuple[str, Path | None]], own: Iterable[str] = ()) -> Dependencies:
    """Follow the imports of these modules, those inside functions too.

    A module is first-party if its package is `fewtab` or one of `own`, or is not installed in
    site-packages. A root is a module's name, with its file if it cannot be found by name.
    """
    packages = {"fewtab", *own}
    found = Dependencies({}, {})
    queue = list(roots)
    while queue:
        name, path = queue.pop()
        top = name.partition(".")[0]
        if name in found.code or (path is None and top in sys.stdlib_module_names | PLUMBING):
            continue
        if path is None and top not in packages and _is_library(top):
            found.libraries[top] = version(top)
        elif path := path or _find(name):
            found.code[name], imports, _ = _read(name, path)
            parents = [name.rpartition(".")[0]] if "." in name else []
            queue += [
                (other, None)
                for other in (*imports, *parents)
                if not f"{other}.".startswith(CALLERS)
            ]
    return Dependencies(*(dict(sorted(part.items())) for part in found))


def is_hidden(name: str, folder: Path) -> bool:
    """Whether the folder has this module, but importing the name finds another."""
    here = [
        path for path in (folder / f"{name}.py", folder / name / "__init__.py") if path.is_file()
    ]
    return bool(here) and _find(name) not in here


def files_beside(plugin: Path, modules: Iterable[str]) -> dict[str, bytes]:
    """A plugin's file, and those of `modules` that are imported from its folder."""
    tops = {path.stem for path in plugin.parent.iterdir()}
    paths = {name: _find(name) for name in modules if name.partition(".")[0] in tops}
    return {
        file.relative_to(plugin.parent).as_posix(): file.read_bytes()
        for name, path in (paths | {plugin.stem: plugin}).items()
        if path and path.is_relative_to(plugin.parent)
        for file in (path, *_read(name, path)[2])
    }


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


@cache
def _holders() -> dict[str, list[str]]:
    return dict(metadata.packages_distributions())


def _places(top: str) -> list[Path]:
    """A top-level package's folders, or a top-level module's file without its suffix."""
    spec = None if top == "__main__" else util.find_spec(top)
    if spec and spec.submodule_search_locations:
        return [Path(place) for place in spec.submodule_search_locations]
    return [Path(spec.origin).with_suffix("")] if spec and spec.origin else []


def _is_library(top: str) -> bool:
    return all({"site-packages", "dist-packages"} & set(place.parts) for place in _places(top))


def _find(name: str) -> Path | None:
    top, *rest = name.split(".")
    stems = [place.joinpath(*rest) for place in _places(top)]
    paths = [path for stem in stems for path in (stem / "__init__.py", Path(f"{stem}.py"))]
    return next((path for path in paths if path.is_file()), None)


@cache
def _read(name: str, path: Path) -> tuple[str, list[str], list[Path]]:
    """A module's digest, imports and companion files.

    A process reads each module once, as it imports each once, so the two stay in step.
    """
    source = path.read_bytes()
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:  # importing it will fail, and say so
        nodes = []
    texts = {node.value for node in nodes if isinstance(node, ast.Constant)}
    beside = [
        file
        for file in sorted(path.parent.iterdir())
        if file.name in texts and file.suffix in COMPANIONS
    ]
    contents = [
        content.replace(b"\r\n", b"\n") for content in (source, *map(Path.read_bytes, beside))
    ]
    package = name if path.name == "__init__.py" else name.rpartition(".")[0]
    imports = [found for node in nodes for found in _imports(node, package)]
    return digest(contents)[:8], imports, beside


def _imports(node: ast.AST, package: str) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.level <= len(package.split(".")) * bool(package):
        module = util.resolve_name("." * node.level + (node.module or ""), package)
        yield module
        yield from (f"{module}.{alias.name}" for alias in node.names)
