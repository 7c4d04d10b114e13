"""Computes the parts of cell and checkpoint keys that come from a method or a protocol."""

import json
import sys
from collections.abc import Set
from typing import Any

from pydantic_core import to_jsonable_python

from fewtab.core.method import Method
from fewtab.core.weights import sha256_of
from fewtab.planning import versions
from fewtab.plugins import loading, registry, sources
from fewtab.plugins.registry import Loaded
from fewtab.plugins.specs import Spec
from fewtab.plugins.watching import watch
from fewtab.protocols.base import Split
from fewtab.protocols.registry import ResolvedProtocol
from fewtab.protocols.row_split import RowSplit
from fewtab.results.cell import Provenance, Recipe, Tuning
from fewtab.utils.hashing import digest
from fewtab.utils.privacy import without_paths


def recipe_of(loaded: Loaded, tuning: Tuning | None, **conditions: Any) -> Recipe:
    """Build a method's recipe.

    `conditions` are the fields that the request and the split decide.
    """
    code, libraries = loaded.code, loaded.code.minor_versions
    if tuning and tuning.on == "validation":
        libraries |= {"optuna": sources.minor_version(sources.version("optuna"))}
    return Recipe(
        class_name=code.identity,
        code=code.digest,
        parameters=digest(_parameters(loaded.method)),
        files=[sha256_of(path) for path in loaded.method.files()],
        libraries=libraries,
        harness=versions.passed_through(code.uses_nn, tuning is not None),
        tuning=tuning,
        watched=code.watched,
        **conditions,
    )


def provenance_of(method: Method, source: str, recipe: Recipe) -> Provenance:
    return Provenance(
        sources=[source],
        parameters=json.loads(without_paths(method.model_dump_json())),
        files=dict(zip((path.name for path in method.files()), recipe.files, strict=True)),
    )


def pretraining_recipe(method: Method, recipe: Recipe) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the recipe's fields and the method's parameters that make up a checkpoint's key."""
    parameters = {k: v for k, v in _parameters(method).items() if k not in method.fit_only}
    fields = {"class_name", "code", "files", "libraries", "harness", "protocol_code", "device"}
    if vars(kind := type(method)).get("_inherits_pretraining"):
        parent = kind.__mro__[1]
        code = registry.load(Spec(f"{parent.__module__}:{parent.__qualname__}", {})).code
        inherited = {"class_name": code.identity, "code": code.digest, "watched": code.watched}
        recipe = recipe.model_copy(update=inherited)
    if recipe.watched:
        fields.add("watched")
    # Only `fit_only` parameters are tuned, so tuning reuses the untuned checkpoint.
    if recipe.tuning:
        libraries = {k: v for k, v in recipe.libraries.items() if k != "optuna"}
        harness = {k: v for k, v in recipe.harness.items() if k != "tuning"}
        recipe = recipe.model_copy(update={"libraries": libraries, "harness": harness})
    return recipe.model_dump(include=fields), parameters


def protocol_code(resolved: ResolvedProtocol, split: Split) -> str:
    """Return the digest of a plugin protocol's code, and of what it reads to make its tables.

    A plain `RowSplit` needs only the code. Its key lists every row, and so already reflects
    whatever chose them.
    """
    if not resolved.code or type(split) is RowSplit:
        return resolved.code
    protocol, kind = resolved.protocol, type(resolved.protocol)
    plugin = loading.Plugin(kind, sys.modules[kind.__module__])
    found = plugin.dependencies([kind.__module__.partition(".")[0]])
    calls = [lambda: protocol.split(split.dataset, 0).data("train", 0, [0])]
    read = watch.tried(plugin.subject(found, dict(protocol)), calls)
    return digest(resolved.code, read) if read else resolved.code


def _parameters(method: Method) -> dict[str, Any]:
    parameters: dict[str, Any] = json.loads(method.model_dump_json())
    # Pydantic leaves out an excluded field, and lists a set in an order that varies by process.
    for name, value in method:
        if name not in parameters or isinstance(value, Set):
            parameters[name] = to_jsonable_python(value, fallback=repr)
        if isinstance(value, Set):
            parameters[name].sort(key=repr)
        if name in method._added_parameters and value == type(method).model_fields[name].default:
            del parameters[name]
    return parameters
