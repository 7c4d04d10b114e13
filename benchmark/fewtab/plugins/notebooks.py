"""Plugins that are defined in a notebook or a script, and so have no file of their own to hash."""

import dis
import inspect
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from pydantic import BaseModel

from fewtab.plugins import sources
from fewtab.plugins.sources import Dependencies
from fewtab.utils.errors import InputError
from fewtab.utils.hashing import digest

MAIN = "__main__"  # the module of a notebook, or of the script that runs
#: What Python and pydantic write into a class by themselves.
BOOKKEEPING = (
    "__abstractmethods__", "__annotat", "__class_vars__", "__dataclass_", "__dict__", "__doc__",
    "__firstlineno__", "__module__", "__private_attributes__", "__pydantic_", "__signature__",
    "__slotnames__", "__static_attributes__", "__weakref__", "_abc_impl",
)  # fmt: skip


def dependencies(value: object, name: str) -> Dependencies:
    """Describe a plugin by its code in memory, the globals it reads and the modules it uses."""
    walk = _Walk()
    try:
        form = digest(walk.form(value))
    except (TypeError, RecursionError) as error:
        raise InputError(
            f"{name} uses a value that cannot be copied to a worker ({error}). "
            "Make that value inside the class."
        ) from error
    roots = [(module, None) for module in sorted(walk.modules - {MAIN})]
    return sources.dependencies(roots)._replace(in_memory=form)


def edited_since_import(found: Dependencies) -> Iterator[Path]:
    """Yield the files whose functions differ from those that this process imported from them."""
    for name, source in found.modules.items():
        if name in sys.modules and not name.startswith(sources.BUILT_IN_PACKAGES):
            fresh = compile(source.source, source.path, "exec", dont_inherit=True)
            known, values = set(_codes(fresh)), list(vars(sys.modules[name]).values())
            values += [v for kind in values if isinstance(kind, type) for v in vars(kind).values()]
            codes = [value.__code__ for value in values if isinstance(value, FunctionType)]
            if any(Path(code.co_filename) == source.path and code not in known for code in codes):
                yield source.path


class _Walk:
    """Turns an object into JSON values that change when its behaviour may."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        #: Each object's number, by its id. The object is kept too, so that no other can reuse that
        #: id.
        self._seen: dict[int, tuple[int, object]] = {}

    def form(self, value: Any) -> Any:
        if value is None or value is ... or type(value) in (bool, int, float, complex, str):
            return repr(value)
        if isinstance(value, bytes | bytearray):
            return bytes(value)
        if type(value) is tuple:
            return ["tuple", *map(self.form, value)]
        if type(value) in (set, frozenset):
            return sorted(digest(self.form(item)) for item in sorted(value, key=repr))
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            return value.__name__
        if _is_imported(value):
            self.modules.add(value.__module__ or "builtins")
            return [value.__module__, value.__qualname__]
        if id(value) in self._seen:
            return self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value
        return [type(value).__name__, self.form(self._parts(value))]

    def _parts(self, value: Any) -> tuple[Any, ...]:
        if type(value) in (list, dict):
            return tuple(value.items() if isinstance(value, dict) else value)
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type):
            own = {k: v for k, v in vars(value).items() if not k.startswith(BOOKKEEPING)}
            fields = value.model_fields if issubclass(value, BaseModel) else {}
            defaults = {k: (f.default_factory or f.default) for k, f in fields.items()}
            return value.__name__, value.__bases__, own, defaults
        if isinstance(value, staticmethod | classmethod):
            return (value.__func__,)
        if isinstance(value, property | cached_property):
            return (value.fget if isinstance(value, property) else value.func,)
        if type(value).__module__.startswith("pandas") and hasattr(value, "to_csv"):
            return (value.to_csv(),)  # its pickle varies with its layout in memory
        reduced = value.__reduce_ex__(4)  # as pickle would take it apart
        if isinstance(reduced, str):
            return reduced, getattr(value, "__wrapped__", None)
        return tuple(tuple(part) if isinstance(part, Iterator) else part for part in reduced)

    def _function(self, function: FunctionType) -> tuple[Any, ...]:
        steps, names = [], set()
        for code in _codes(function.__code__):
            steps.append(repr((code.co_argcount, code.co_varnames, code.co_exceptiontable)))
            for step in dis.get_instructions(code):
                argument = None if isinstance(step.argval, CodeType) else step.argval
                steps.append(digest(step.opname, self.form(argument)))
                if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                    names.add(step.argval)
                elif step.opname == "IMPORT_NAME" and step.argval:
                    self.modules.add(step.argval)
                    self.modules |= {f"{step.argval}.{name}" for name in code.co_names}
        space = function.__globals__
        read = {name: space[name] for name in sorted(names) if name in space}
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        return digest(steps), read, enclosed, function.__defaults__, function.__kwdefaults__


def _is_imported(value: Any) -> bool:
    """Return whether a value is a class or function that a worker can import by name."""
    if not (isinstance(value, type) or inspect.isfunction(value)) or value.__module__ == MAIN:
        return False
    # A library's closure, as from a decorator, may hold the notebook's own functions.
    return isinstance(value, type) or "<locals>" not in value.__qualname__


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)
