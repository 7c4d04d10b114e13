"""What makes a run fresh, and the reason in words when it is not."""

from pathlib import Path
from types import ModuleType
from typing import Any

from fewtab.estimators import Estimator
from fewtab.hashing import digest
from fewtab.method import Method
from fewtab.results import Cell
from fewtab.running.sources import Dependencies, dependencies

#: The code between a dataset and a score, besides the method.
HARNESS = ("fewtab.protocols.fewshot", "fewtab.protocols.supervised", "fewtab.running.jobs")


def method_dependencies(method: Method, module: ModuleType) -> Dependencies:
    """`module` is the one that the method's spec named, which may only re-export its class."""
    kind = method.factory if isinstance(method, Estimator) else type(method)
    if module.__name__.startswith("fewtab_plugin_"):
        path = Path(module.__file__ or "")
        return dependencies([(path.stem, path)])
    own = {type(method).__module__.partition(".")[0]}
    return dependencies([(module.__name__, None), (kind.__module__, None)], own)


def made_by(method: Method, own: Dependencies, **conditions: Any) -> dict[str, dict[str, Any]]:
    harness = dependencies((name, None) for name in HARNESS)
    return {
        "class": {"name": type(method).__qualname__},
        "parameters": method.model_dump(mode="json"),
        "conditions": conditions,
        "code": harness.code | own.code,
        "libraries": harness.libraries | own.libraries,
    }


def checkpoint_key(method: Method, made: dict[str, dict[str, Any]], *upstream: object) -> str:
    parameters = {k: v for k, v in made["parameters"].items() if k not in method.fit_only}
    conditions = {"device": made["conditions"]["device"]}
    return digest(made | {"parameters": parameters, "conditions": conditions}, upstream)


def why_stale(old: Cell, new: Cell) -> str | None:
    if old.split != new.split:
        return "the data or its split changed"
    changes = []
    for kind, now in new.made_by.items():
        before = old.made_by.get(kind, {})
        names = sorted(name for name in before | now if before.get(name) != now.get(name))
        if names and kind == "code":
            changes.append(
                f"the code of {', '.join(names[:3])}{' and more' * (len(names) > 3)} changed"
            )
        else:
            changes += [f"{name} was {before.get(name)} and is {now.get(name)}" for name in names]
    return "; ".join(changes) or None
