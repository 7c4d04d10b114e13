"""Describing in words how two versions of a cell differ."""

from collections.abc import Mapping
from typing import Any

from fewtab.plugins import inputs
from fewtab.results import migrations
from fewtab.results.cell import Cell
from fewtab.utils.hashing import digest

PHRASES = {
    "class_name": "its class changed",
    "files": "a file that it reads changed",
    "protocol_code": "the protocol's code, or what it reads, changed",
    "folds": "the official folds changed",
    "seed_name": "the dataset's seeds changed",
    "tuning": "its tuning changed",
    "watched": "fewtab began to record what a plugin reads",
}
CONDITIONS = {"base_seed", "device", "shared_pretraining"}
MAX_NAMED_MODULES = 3


def changes(old: Cell, new: Cell, data: str = "the data") -> list[str]:
    """Return a clause for each difference between two cells that can change a score.

    `data` is what a clause calls the cells' dataset.
    """
    if _is_same_plugin(old, new):
        return [PHRASES["watched"]]
    found = []
    if old.split != new.split or old.protocol != new.protocol:
        found.append(f"{data} or its split changed")
    if not (old.recipe and new.recipe):
        return found
    before, now = old.recipe.model_dump(), new.recipe.model_dump()
    differing = _differing(before, now)
    if "code" in differing:
        found.append(_code_change(old, new))
    if "parameters" in differing:
        values = _values(old.provenance.parameters, new.provenance.parameters)
        found += values or ["a path among its parameters changed"]
    found += _values(*({name: recipe[name] for name in CONDITIONS} for recipe in (before, now)))
    found += _values(old.recipe.libraries, new.recipe.libraries)
    if parts := _differing(old.recipe.harness, new.recipe.harness):
        found.append(f"fewtab's {', '.join(parts)} changed")
    if names := inputs.differing(old.inputs, new.inputs):
        found.append(f"{inputs.described(names)} changed")
    return found + [phrase for name, phrase in PHRASES.items() if name in differing]


def _is_same_plugin(old: Cell, new: Cell) -> bool:
    """Return whether `old` is a format 1 cell of the same, unchanged plugin.

    Format 1 describes a plugin's code differently, so the recipes differ even then.
    """
    modules = new.provenance.origins[-1].modules if new.provenance.origins else {}
    own = {name: value for name, value in modules.items() if name.partition(".")[0] != "fewtab"}
    return migrations.is_unchanged_plugin(old, new, own)


def _differing(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """Return the names whose values differ. Unlike `!=`, this tells 1 from 1.0."""
    return sorted(n for n in {*before, *now} if digest(before.get(n)) != digest(now.get(n)))


def _values(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    return [f"{n} was {before.get(n)} and is {now.get(n)}" for n in _differing(before, now)]


def _code_change(old: Cell, new: Cell) -> str:
    if not (old.provenance.origins and new.provenance.origins):
        return "its code changed"
    edited = _differing(old.provenance.origins[-1].modules, new.provenance.origins[-1].modules)
    names = [name for name in edited if name.partition(".")[0] != "fewtab"]
    if not 0 < len(names) <= MAX_NAMED_MODULES:
        return "its code changed"
    return f"the code of {' or '.join(names)} changed"  # some may differ only in comments
