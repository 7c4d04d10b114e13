"""What makes a run fresh, and the reason in words when it is not."""

import json
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from fewtab.core.estimators import Estimator
from fewtab.core.method import Method
from fewtab.core.weights import sha256_of
from fewtab.plugins.registry import FILE_PREFIX
from fewtab.plugins.sources import Dependencies, dependencies, is_hidden
from fewtab.utils.errors import InputError
from fewtab.utils.hashing import digest
from fewtab.utils.privacy import without_paths

#: The code between a dataset and a score, besides the method.
HARNESS = ("fewtab.protocols.fewshot", "fewtab.protocols.supervised", "fewtab.execution.jobs")


def method_dependencies(method: Method, module: ModuleType) -> Dependencies:
    """`module` is the one that the method's spec named, which may only re-export its class."""
    kind = method.factory if isinstance(method, Estimator) else type(method)
    if module.__name__.startswith(FILE_PREFIX):
        path = Path(module.__file__ or "")
        found = dependencies([(path.stem, path)])
        for name in (found.code | found.libraries).keys() - {path.stem}:
            if is_hidden(name, path.parent):
                raise InputError(
                    f"{path.name} imports {name}, but another module of that name hides the one "
                    "beside it. Rename it, or run each plugin in a command of its own."
                )
        return found
    own = {type(method).__module__.partition(".")[0]}
    return dependencies([(module.__name__, None), (kind.__module__, None)], own)


def made_by(
    method: Method, name: str, own: Dependencies, **conditions: Any
) -> dict[str, dict[str, Any]]:
    harness = dependencies((module, None) for module in HARNESS)
    return {
        "class": {"class": _identity(method, name)},
        "parameters": json.loads(without_paths(method.model_dump_json())),
        "files": {path.name: sha256_of(path) for path in method.files()},
        "conditions": conditions,
        "code": harness.code | own.code,
        "libraries": harness.libraries | own.libraries,
    }


def _identity(method: Method, name: str) -> str:
    """Where the class is defined. Classes that a function makes are told apart by their names."""
    kind = method.factory if isinstance(method, Estimator) else type(method)
    plain = getattr(sys.modules.get(kind.__module__), kind.__qualname__, None) is kind
    module = "" if kind.__module__.startswith(FILE_PREFIX) else kind.__module__
    return f"{module}:{kind.__qualname__}" + ("" if plain else f" as {name}")


def checkpoint_key(method: Method, made: dict[str, dict[str, Any]], *upstream: object) -> str:
    parameters = {k: v for k, v in made["parameters"].items() if k not in method.fit_only}
    conditions = {"device": made["conditions"]["device"]}
    return digest(made | {"parameters": parameters, "conditions": conditions}, upstream)
