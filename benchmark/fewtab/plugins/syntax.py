"""Normalising code by removing what cannot change a score: comments, docstrings, layout, paths."""

import ast
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import resolve_name
from itertools import groupby
from typing import Any


@dataclass(frozen=True)
class ModuleReference:
    """A placeholder for a first-party module's name.

    The digest replaces it by that module's code.
    """

    name: str


def nodes_of(tree: ast.AST, kind: Any) -> list[Any]:
    return [node for node in _nodes(tree) if isinstance(node, kind)]


def imported_names(tree: ast.AST, package: str) -> list[str]:
    """Return every name that may be an imported module, including imports inside functions."""
    names = []
    for node in nodes_of(tree, ast.Import | ast.ImportFrom):
        for module, name, _ in _imports(node, package):
            names += [module, f"{module}.{name}"] if name else [module]
    return list(dict.fromkeys(names))


def normal_form(tree: ast.Module, package: str, first_party: Collection[str]) -> list[Any]:
    """Return a module's statements as nested lists, which are the same in every Python version.

    >>> normal_form(ast.parse("'A note.'; x = (1)  # one"), "", ())
    [['Assign', {'targets': [['Name', {'id': 'x'}]], 'value': '1'}]]
    """
    modules = {
        bound: ModuleReference(whole)
        for node in nodes_of(tree, ast.Import | ast.ImportFrom)
        for module, name, bound in _imports(node, package)
        if (whole := f"{module}.{name}" if name else module) in first_party
    }

    def import_block(nodes: Iterator[ast.AST]) -> list[Any]:
        """Return the imports, sorted, without those that only name a first-party module."""
        entries = [
            [bound, ModuleReference(module) if module in first_party else _public(module), name]
            for node in nodes
            for module, name, bound in _imports(node, package)
            if (f"{module}.{name}" if name else module) not in first_party
        ]
        return sorted(entries, key=lambda entry: str(entry[0]))

    def plain(node: Any) -> Any:
        if isinstance(node, list):
            kept = (item for item in node if not _does_nothing(item))
            return [
                item
                for is_import, block in groupby(kept, _is_import)
                for item in (import_block(block) if is_import else map(plain, block))
            ]
        if isinstance(node, ast.Constant):
            return ascii(node.value)
        if isinstance(node, ast.JoinedStr):  # some versions of Python leave empty parts in it
            return ["f", plain([part for part in node.values if getattr(part, "value", 0) != ""])]
        if not isinstance(node, ast.AST):
            return node
        if reference := modules.get(_dotted(node)):
            return reference
        fields = {name: plain(value) for name, value in ast.iter_fields(node) if name != "ctx"}
        return [type(node).__name__, {k: v for k, v in fields.items() if v not in (None, [])}]

    statements: list[Any] = plain(tree.body)
    return statements


@lru_cache(maxsize=256)
def _nodes(tree: ast.AST) -> list[ast.AST]:
    return list(ast.walk(tree))


def _imports(node: ast.AST, package: str) -> Iterator[tuple[str, str, str]]:
    """Yield the module, the original name and the bound name of each thing that is imported."""
    if isinstance(node, ast.Import):
        yield from ((alias.name, "", alias.asname or alias.name) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        depth = len(package.split(".")) if package else 0
        if node.level <= depth:  # or else importing it will fail, and say so
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((module, alias.name, alias.asname or alias.name) for alias in node.names)


def _public(module: str) -> str:
    """Return `fewtab` for any module of the harness, so that moving one changes no digest."""
    return "fewtab" if module.partition(".")[0] == "fewtab" else module


def _is_import(node: object) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom)


def _does_nothing(node: object) -> bool:
    """Return whether a statement is a docstring, `...` or `pass`."""
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    return isinstance(node, ast.Pass)


def _dotted(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""
