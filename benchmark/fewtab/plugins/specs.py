"""The text that names a method: `svm`, `tabtoken[beta=0]`, `module:Class` or `file.py:Class`."""

import ast
import json
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator

from fewtab.utils.errors import InputError

WORDS = {"true": True, "false": False, "none": None}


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
    target, bracket, rest = text.strip().partition("[")
    if not bracket:
        return Spec(target, {})
    source = f"f({rest.removesuffix(']')})"
    try:
        call = ast.parse(source, mode="eval").body
        if not rest.endswith("]") or not isinstance(call, ast.Call) or call.args:
            raise SyntaxError
        parameters = {key.arg: _value(source, key.value) for key in call.keywords if key.arg}
        json.dumps(parameters, allow_nan=False)
        if len(parameters) < len(call.keywords):
            raise SyntaxError
    except (SyntaxError, TypeError, ValueError):
        raise InputError(
            f"Cannot read the method {text!r}. Write name[key=value,key=value], each key once."
        ) from None
    return Spec(target.strip(), parameters)


def _as_stored(text: str) -> str:
    try:
        return parse(text).name
    except InputError:  # a name's values have lost their quotes
        return text


#: A method's name in an experiment file, where any spelling of its spec will do.
Name = Annotated[str, AfterValidator(_as_stored)]


def _value(source: str, node: ast.expr) -> Any:
    """A Python literal, or else the text as it was typed."""
    try:
        return ast.literal_eval(node)
    except ValueError:
        text = ast.get_source_segment(source, node) or ""
        return WORDS.get(text.lower(), text)
