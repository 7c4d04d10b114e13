"""The text that names a method: `svm`, `tabtoken[beta=0]`, `module:Class` or `file.py:Class`."""

import ast
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Annotated, Any

from pydantic import AfterValidator

from fewtab.utils.errors import InputError

WORDS = {"true": True, "false": False, "none": None}
MAX_CHARACTERS = 10_000
MAX_GRID_POINTS = 1_000
#: A string in quotes, or else one character.
TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|.""", re.DOTALL)
#: Text that needs no quotes even if it is not valid Python: a path, or a word such as `lambda` or
#: `1st`.
PLAIN_WORD = re.compile(r"[\w.~/\\:+-]+")


@dataclass(frozen=True)
class Spec:
    target: str
    parameters: dict[str, Any]

    @property
    def base(self) -> str:
        """The name without parameters, and without the file or module."""
        return self.target.rpartition(":")[2]

    @property
    def name(self) -> str:
        """The name in results.

        >>> parse("my/file.py:Forest[ trees=5, split='gini' ]").name
        'Forest[split=gini,trees=5]'
        """
        pairs = ",".join(f"{key}={value}" for key, value in sorted(self.parameters.items()))
        return f"{self.base}[{pairs}]" if pairs else self.base

    def with_parameters(self, parameters: dict[str, Any]) -> "Spec":
        return Spec(self.target, self.parameters | parameters)


def parse(text: str) -> Spec:
    """Parse the text that names a method into its target and parameters.

    A value is a Python literal, `true`, `false` or `none`. Anything else is kept as text.

    >>> parse("boost[lambda=0.1, kind=all-hard, file=/a/b.txt, sizes=[8, 8]]").parameters
    {'lambda': 0.1, 'kind': 'all-hard', 'file': '/a/b.txt', 'sizes': [8, 8]}
    """
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"A method may be named in at most {MAX_CHARACTERS:,} characters.")
    target, bracket, rest = text.strip().partition("[")
    try:
        if bracket and not rest.endswith("]"):
            raise SyntaxError
        pairs = [_pair(part) for part in _parts(rest.removesuffix("]"))]
        if len(parameters := dict(pairs)) < len(pairs):
            raise SyntaxError
        json.dumps([target, parameters], allow_nan=False, ensure_ascii=False).encode()
    except (SyntaxError, TypeError, ValueError, OverflowError, RecursionError, MemoryError):
        raise InputError(
            f"Cannot read the method {text!r}. Write name[key=value,key=value], each key once."
        ) from None
    return Spec(target.strip(), parameters)


def expand(texts: Iterable[str]) -> tuple[str, ...]:
    """Expand each grid, whose values stand in braces, into one method for each point.

    >>> expand(["mlp[width={8, 16}, beta={0, 1}]"])[:3]
    ('mlp[width=8,beta=0]', 'mlp[width=8,beta=1]', 'mlp[width=16,beta=0]')
    """
    return tuple(point for text in texts for point in _points(text))


def _points(text: str) -> list[str]:
    target, _, rest = text.strip().partition("[")
    if "{" not in rest or not rest.endswith("]") or len(text) > MAX_CHARACTERS:
        return [text]
    try:
        axes = list(map(_axis, _parts(rest[:-1])))
    except SyntaxError:
        return [text]  # which `parse` refuses
    if (size := prod(map(len, axes))) > MAX_GRID_POINTS:
        raise InputError(
            f"A grid may have {MAX_GRID_POINTS:,} points, and {target}'s has {size:,}."
        )
    return [f"{target}[{','.join(point)}]" for point in product(*axes)]


def _axis(part: str) -> list[str]:
    key, _, text = (piece.strip() for piece in part.partition("="))
    values = _parts(text[1:-1]) if text.startswith("{") and text.endswith("}") else []
    if not values or ":" in TOKEN.findall(values[0]):  # a dictionary
        return [part.strip()]
    return [f"{key}={value.strip()}" for value in values]


#: The methods of an experiment file.
Methods = Annotated[tuple[str, ...], AfterValidator(expand)]


def _as_stored(text: str) -> str:
    try:
        return parse(text).name
    except InputError:  # a name's values have lost their quotes
        return text


#: A method's name in an experiment file. Any spelling of its spec is accepted.
Name = Annotated[str, AfterValidator(_as_stored)]


def _parts(text: str) -> list[str]:
    """Split at the commas that are outside quotes and brackets. A last comma is allowed."""
    parts, depth = [""], 0
    for token in TOKEN.findall(text):
        depth += (token in "([{") - (token in ")]}")
        if depth < 0:
            raise SyntaxError
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return parts if parts[-1].strip() else parts[:-1]


def _pair(part: str) -> tuple[str, Any]:
    key, _, text = (piece.strip() for piece in part.partition("="))
    if not key.isidentifier():
        raise SyntaxError
    try:
        call = ast.parse(f"f(value={text})", mode="eval").body
    except SyntaxError:
        if PLAIN_WORD.fullmatch(text):
            return key, text
        raise
    if not isinstance(call, ast.Call) or len(call.keywords) != 1:
        raise SyntaxError
    try:
        return key, ast.literal_eval(call.keywords[0].value)
    except ValueError:
        return key, WORDS.get(text.lower(), text)
