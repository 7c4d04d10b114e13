"""Converting results from format 1 to the current format.

Format 1 identified code only by digests of its bytes. `format_1.json` lists those digests for the
one release that wrote the format, with the digests that the same code has today. Do not edit it.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any

from fewtab.plugins.sources import minor_version
from fewtab.results.cell import Cell, Provenance, Recipe, Repeat, RunOrigin, Tuning
from fewtab.results.runs import PENDING_MESSAGE
from fewtab.results.schema import FORMAT, INSTALLED, UNKNOWN_FILE, Results
from fewtab.results.soundness import sound
from fewtab.utils.hashing import digest

Json = dict[str, Any]

FIRST_PARTS = ("estimators", "preprocessing", "scoring", "seeding", "splits")
#: Every format 1 run has these metrics beside its main one, unless they were undefined.
FIRST_METRICS = {
    "accuracy": ("balanced_accuracy", "auroc", "log_loss"),
    "rmse": ("r2",),
}
BYTES = "bytes "  # marks the digest of code that is known only by its bytes


def from_format_1(text: bytes) -> Results:
    try:
        old = json.loads(text)
        installed = _release()["titles"].get(old["experiment"]) == old["description"]["title"]
        changes = {
            "format": FORMAT,
            "source": INSTALLED if installed else UNKNOWN_FILE,
            "settings": {name: _heading(heading) for name, heading in old["settings"].items()},
            "cells": sound(
                [_cell(cell, old.get("latest_splits", {})) for cell in old.get("cells", [])]
            ),
        }
    except (LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise ValueError("not format 1") from error
    return Results.model_validate(old | changes)


def is_unchanged_plugin(old: Cell, new: Cell, byte_digests: dict[str, str]) -> bool:
    """Return whether a user's method in a format 1 cell has the new cell's code, byte for byte.

    A network is never taken as unchanged, as that release could stack its buffers wrongly.
    """
    before, now = old.recipe, new.recipe
    if not (before and now and before.code == BYTES + digest(byte_digests)) or "nn" in now.harness:
        return False
    same_class = before.class_name == now.class_name.rpartition(":")[2]
    if not (same_class and now.libraries.items() <= before.libraries.items()):
        return False
    known: Json = {"class_name": now.class_name, "code": now.code, "libraries": now.libraries}
    known["watched"] = now.watched
    return old.model_copy(update={"recipe": before.model_copy(update=known)}).key == new.key


@cache
def _release() -> Json:
    release: Json = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    return release


def _protocol(parameters: Json) -> Json:
    defaults = _release()["protocols"].get(parameters.get("kind"), {})
    return {
        k: value for k, value in parameters.items() if k not in defaults or value != defaults[k]
    }


def _heading(old: Json) -> Json:
    support_sets = old["protocol"]["kind"] == "fewshot"
    return old | {"protocol": _protocol(old["protocol"]), "support_sets": support_sets}


def _cell(old: Json, latest_splits: Json) -> Cell:
    made_by = old.get("made_by", {})
    changes: Json = {
        "protocol": _protocol(old.get("protocol", {})),
        "runs": [_run(run, made_by.get("figures", {})) for run in old.get("runs", [])],
    }
    if old.get("split"):
        changes["repeats"] = {0: _repeat(old)}
    if made_by:
        users_table = old["dataset"] in latest_splits.get(old["setting"], {})
        changes["recipe"] = _recipe(made_by, "own" if users_table else old["dataset"])
        changes["provenance"] = _provenance(old)
    return Cell.model_validate(old | changes)


def _run(old: list[Any], figures: Json) -> list[Any]:
    seed, subset, status, scores, seconds, message, arrays = old
    undefined = {
        name: None for first, others in FIRST_METRICS.items() if first in scores for name in others
    }
    if status == "ok" and figures:
        arrays = {key: _arrays(figure, arrays or {}) for key, figure in figures.items()}
    status = "pending" if message == PENDING_MESSAGE else status
    return [0, seed, subset, status, undefined | scores, seconds, message, arrays]


def _arrays(figure: Json, by_kind: Json) -> Json:
    """Pick out one figure's arrays. Format 1 pooled the arrays of all figures of a kind."""
    arrays: Json = by_kind.get(figure["kind"], {})
    if figure["kind"] != "tokens":
        return arrays
    return {name: v for name, v in arrays.items() if name.partition("\t")[0] in figure["columns"]}


def _repeat(old: Json) -> Repeat:
    fields: Json = {
        name: old[name] for name in ("split", "costs", "trials", "chosen") if name in old
    }
    if rows := old.get("facts", {}).get("rows"):
        fields["test_fraction"] = old["sizes"]["test rows"] / int(rows.replace(",", ""))
    return Repeat(**fields, pretrainings=old.get("checkpoints", {}))


def _recipe(made_by: Json, seed_name: str) -> Recipe:
    harness = {k: v for k, v in made_by["code"].items() if k.partition(".")[0] == "fewtab"}
    code = digest({k: v for k, v in made_by["code"].items() if k not in harness})
    old_class = made_by["class"]["class"]
    known = _release()["methods"].get(old_class, {})
    libraries = made_by["libraries"]
    if known:
        libraries = {name: libraries.get(name, "absent") for name in known["libraries"]}
    parts = [*FIRST_PARTS, *(["nn"] if known.get("uses_nn") else [])]
    if tuning := made_by.get("tuning"):
        parts, libraries = [*parts, "tuning"], libraries | {"optuna": tuning["optuna"]}
    released = harness.items() <= _release()["harness"].items()
    return Recipe(
        class_name=old_class.partition(":")[2],
        code=known["code"] if known.get("bytes") == code else BYTES + code,
        parameters=digest(made_by["parameters"]),
        files=list(made_by["files"].values()),
        libraries={name: minor_version(exact) for name, exact in libraries.items()},
        harness=dict.fromkeys(sorted(parts), 1 if released else 0),
        seed_name=seed_name,
        tuning=Tuning.model_validate(tuning) if tuning else None,
        **made_by["conditions"],
    )


def _provenance(old: Json) -> Provenance:
    made_by = old["made_by"]
    exact = {"libraries": made_by["libraries"], "modules": made_by["code"]}
    if "tuning" in made_by:
        exact["libraries"] = exact["libraries"] | {"optuna": made_by["tuning"]["optuna"]}
    built_in = made_by["class"]["class"].startswith(("fewtab_methods.", "fewtab_baselines."))
    return Provenance(
        sources=[old["method"].partition("[")[0]] if built_in else [],
        parameters=made_by["parameters"],
        files=made_by["files"],
        origins=[RunOrigin(**origin, **exact) for origin in old.get("origins", [])],
    )
