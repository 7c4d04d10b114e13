"""The files and variables that a plugin's text names.

Compiled code opens files where no hook can see it, so a file that is named counts as read.
"""

import ast
import glob
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from fewtab.plugins import syntax

LONGEST_PATH = 1024
#: Text such as `MY_SIGN` or `my_` may be an environment variable's name, or the start of one.
VARIABLE = re.compile(r"[A-Z][A-Z0-9_]{2,}|[a-z][a-z0-9_]+_")
#: An f-string counts as a glob pattern if it ends in a file suffix that follows other text.
PATTERN = re.compile(r".*\w.*\.\w+|.*\.\w*[a-z]\w*")
#: Plugins name such files in messages far more often than they read them from compiled code.
NOT_READ = (".py", ".log")


@lru_cache(maxsize=256)
def in_source(source: bytes) -> frozenset[str]:
    """Return a module's string literals. In an f-string, `*` replaces each value."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return frozenset()
    texts = {node.value for node in syntax.nodes_of(tree, ast.Constant)}
    texts = {text for text in texts if isinstance(text, str) and "*" not in text}
    for node in syntax.nodes_of(tree, ast.JoinedStr):
        parts = (
            glob.escape(str(p.value)) if isinstance(p, ast.Constant) else "*" for p in node.values
        )
        if PATTERN.fullmatch(pattern := "".join(parts)):
            texts.add(pattern.removeprefix("*/"))
    return frozenset(filter(_may_be_a_name, texts))


def in_value(value: Any) -> Iterator[str]:
    """Find the pieces of text in parameters, or in a class or function that has no file."""
    if isinstance(value, str | Path):
        yield from filter(_may_be_a_name, [str(value)])
    elif isinstance(value, Mapping):
        yield from in_value(list(value.values()))
    elif isinstance(value, list | tuple | set | frozenset):
        for item in value:
            yield from in_value(item)
    elif isinstance(value, CodeType):
        yield from in_value(value.co_consts)
    elif isinstance(value, FunctionType):
        named = (value.__globals__.get(name) for name in value.__code__.co_names)
        yield from in_value([value.__code__, *(v for v in named if isinstance(v, str | Path))])
    elif isinstance(value, type):
        members = vars(value).values()
        yield from in_value([m for m in members if isinstance(m, str | Path | FunctionType)])


def files(text: str, folder: Path | None) -> list[str]:
    """Find the files that a text names from `folder`, or else from the working folder."""
    found: list[Path] = []
    with suppress(OSError, ValueError, RuntimeError, NotImplementedError):
        start = folder or Path()
        places = [start / Path(text).expanduser(), *([start / text.lstrip("/")] if folder else [])]
        if "*" in text:
            places = list(start.glob(text.lstrip("/").replace("**", "*")))
        found = [place for place in places if place.is_file()]
    return [str(path) for path in found if path.suffix not in NOT_READ]


def _may_be_a_name(text: str) -> bool:
    return 1 < len(text) < LONGEST_PATH and text.isprintable()
