"""What the baselines built on LightGBM have in common."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fewtab import Rows, Target

if TYPE_CHECKING:
    from lightgbm import Booster


def settings(target: Target, seed: int) -> dict[str, Any]:
    """Return LightGBM's settings for the task: one thread, and no choice that depends on timing."""
    objective = {"binary": "binary", "multiclass": "multiclass", "regression": "l2"}[target.task]
    return {
        "objective": objective,
        "num_class": target.outputs if target.task == "multiclass" else 1,
        "seed": seed % 2**31,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }


def by_name(rows: Rows, names: Sequence[str]) -> np.ndarray:
    """Return the named columns' numbers and codes, (rows, names). A missing column is all NaN."""
    positions = {column.name: i for i, column in enumerate(rows.columns)}
    padded = np.column_stack([rows.with_codes(), np.full(len(rows), np.nan, np.float32)])
    return padded[:, [positions.get(name, -1) for name in names]]


def categorical_among(rows: Rows, names: Sequence[str]) -> list[int]:
    categorical = {column.name for column in rows.categorical}
    return [i for i, name in enumerate(names) if name in categorical]


def outputs(trees: Booster, x: np.ndarray, target: Target) -> np.ndarray:
    """Return each class's logit, or the predicted number, (rows, outputs). Logits sum to zero."""
    raw = np.asarray(trees.predict(x, raw_score=True, num_threads=1)).reshape(len(x), -1)
    if target.task == "binary":
        return np.hstack([-raw, raw]) / 2  # type: ignore[no-any-return]
    return np.asarray(raw - raw.mean(axis=1, keepdims=True)) if target.classes else raw
