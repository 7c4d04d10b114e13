"""Warnings about columns and rows that would make scores look better than they are."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewtab.datasets.dataset import Dataset, is_categorical, levels_of, values_of
from fewtab.datasets.user.parsing import numbered
from fewtab.utils.hashing import lowest, shuffled

SAMPLE = 20_000
FEWEST_ROWS = 20
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|uuid|index|no|nr|number)$)|[a-z]I[dD]$")


def suspects(dataset: Dataset) -> Iterator[str]:
    rows = shuffled(lowest(np.arange(len(dataset.y)), SAMPLE, "suspects"), "order")
    if len(rows) < FEWEST_ROWS:
        return
    for name, column in dataset.features.items():
        values, words = values_of(column)[rows], is_categorical(column)
        if _gives_away(values, words, dataset.y[rows], bool(dataset.target.classes)):
            fault = f"gives {dataset.target.name} away almost by itself"
        elif _identifies(str(name), values[np.argsort(rows)], words, len(dataset.y)):
            fault = "looks like an identifier"
        elif numbered(levels_of(column)):
            fault = "is taken for categories, but may be numbers: see --numeric"
        else:
            continue
        yield f"{dataset.name}: the column {name} {fault}. To leave it out, use --drop."


def repeated_rows(dataset: Dataset, upstream: Dataset, shared: Sequence[str]) -> Iterator[str]:
    """Matches in the shared columns, beyond the rate at which upstream rows match by chance."""
    if not shared:
        return
    new, old = (
        pd.util.hash_pandas_object(own.features[list(shared)], index=False)
        for own in (dataset, upstream)
    )
    found, chance = new.isin(old), old.duplicated(keep=False).mean()
    if found.mean() > chance + 0.02 + 4 * np.sqrt(chance * (1 - chance) / len(new)):
        yield (
            f"{found.sum():,} of the {len(new):,} rows of {dataset.name} are in {upstream.name} "
            "too, going by the shared columns. Methods that pre-train may have seen test rows."
        )


def _identifies(name: str, values: NDArray[Any], words: bool, rows: int) -> bool:
    """`values` are in file order."""
    values = values[values >= 0] if words else values[~np.isnan(values)]
    if len(values) < FEWEST_ROWS or len(np.unique(values)) < 0.9 * len(values):
        return False
    if words or (values != values.round()).any():
        return words
    dense = np.ptp(values) < 1.5 * rows
    return bool(dense or ID_NAME.search(name) or (np.diff(values) > 0).all())


def _gives_away(values: NDArray[Any], words: bool, y: NDArray[Any], classes: bool) -> bool:
    """Whether rows that are neighbours in this column nearly always agree. Rows come shuffled."""

    def gaps(own: NDArray[Any]) -> NDArray[Any]:
        return np.diff(own) != 0 if classes else np.diff(own) ** 2

    order = np.argsort(values, kind="stable")
    near, tied = gaps(y[order]), np.diff(values[order]) == 0
    if tied.mean() > 0.5:
        near = near[tied]
    elif words:
        return False
    unavoidable = len(np.unique(y)) - 1 if classes and tied.mean() <= 0.5 else 0
    return bool(near.sum() - unavoidable < 0.02 * len(near) * gaps(y).mean())
