"""A Griffe extension that lets the API reference show the forms that our source uses."""

import re
from itertools import takewhile
from typing import Any

import griffe

DOCTEST = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)


class Docstrings(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        """Show a doctest as code, even though it has no heading."""
        if obj.docstring:
            obj.docstring.value = DOCTEST.sub(r"```pycon\n\g<0>\n```", obj.docstring.value)

    def on_class_members(self, *, cls: griffe.Class, **_: Any) -> None:
        """In a class without `__init__`, such as a NamedTuple, `Args` describes its fields."""
        if cls.docstring and "__init__" not in cls.members:
            cls.docstring.value = cls.docstring.value.replace("\nArgs:\n", "\nAttributes:\n")

    def on_attribute_instance(
        self, *, attr: griffe.Attribute, agent: griffe.Visitor | griffe.Inspector, **_: Any
    ) -> None:
        """Take the `#:` comments above an attribute as its docstring."""
        if attr.docstring or not attr.lineno or not isinstance(agent, griffe.Visitor):
            return
        above = map(str.strip, reversed(agent.code.splitlines()[: attr.lineno - 1]))
        if comments := list(takewhile(lambda line: line.startswith("#:"), above)):
            text = "\n".join(line.removeprefix("#:").strip() for line in reversed(comments))
            attr.docstring = griffe.Docstring(text, parent=attr)
