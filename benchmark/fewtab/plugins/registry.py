"""Finding methods. Ours come through the same entry points as anyone else's."""

import sys
from functools import cache
from importlib import import_module, util
from pathlib import Path
from types import ModuleType

from pydantic import ValidationError

from fewtab.core.estimators import adapt
from fewtab.core.method import Method
from fewtab.plugins import entry_points
from fewtab.plugins.specs import Spec
from fewtab.utils.errors import InputError, Unavailable, invalid, unknown
from fewtab.utils.hashing import digest

FILE_PREFIX = "fewtab_plugin_"  # of the module that a file.py becomes
TASKS = set(Method.tasks)


def installed() -> dict[str, set[str]]:
    return entry_points.addresses("methods")


def load(spec: Spec) -> tuple[Method, ModuleType]:
    """The method that a spec names, and the module that it came from."""
    place, _, attribute = _address(spec.target).rpartition(":")
    if place.endswith(".py") and not Path(place).is_file():
        raise InputError(f"There is no file {place}.")
    if ":" in spec.target and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # as `python -m` would find a package that lies here
    try:
        module = (
            _import_file(Path(place).resolve()) if place.endswith(".py") else import_module(place)
        )
    except (Exception, SystemExit) as error:
        raise Unavailable(
            f"The method {spec.base} cannot be imported: {type(error).__name__}: {error}"
        ) from error
    if not hasattr(module, attribute):
        classes = [name for name, value in vars(module).items() if isinstance(value, type)]
        raise unknown(f"class in {place}", attribute, classes)
    return _build(getattr(module, attribute), spec), module


def _address(target: str) -> str:
    if ":" in target:
        return target
    if target.endswith(".py"):
        raise InputError(f"Name the class too: {target}:Class.")
    if target not in installed():
        raise unknown("method", target, installed())
    return entry_points.address("methods", target)


@cache
def _import_file(path: Path) -> ModuleType:
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for the helpers beside it
    spec = util.spec_from_file_location(FILE_PREFIX + digest(str(path)), path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _build(found: object, spec: Spec) -> Method:
    """`found` is a method's class, an instance whose values act as defaults, or an estimator."""
    defaults = found.model_dump() if isinstance(found, Method) else {}
    kind = type(found) if isinstance(found, Method) else found
    if isinstance(kind, type) and issubclass(kind, Method):
        if not (isinstance(kind.tasks, tuple | list) and kind.tasks and {*kind.tasks} <= TASKS):
            raise InputError(f"{spec.base}.tasks must be a tuple of some of {sorted(TASKS)}.")
        for name in spec.parameters.keys() - kind.model_fields.keys():
            raise unknown(f"parameter of {spec.base}", name, kind.model_fields)
        try:
            return kind(**(defaults | spec.parameters))
        except ValidationError as error:
            raise invalid(spec.base, error) from error
        except TypeError as error:
            raise InputError(f"Cannot make {spec.base}: {error}") from error
    if isinstance(kind, type) and hasattr(kind, "get_params"):
        return adapt(kind, spec.parameters)
    raise InputError(f"{spec.base} is neither a fewtab.Method nor a scikit-learn estimator class.")
