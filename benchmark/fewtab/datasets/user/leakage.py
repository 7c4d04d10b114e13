"""Warnings about columns and rows that would make scores look better than they are."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewtab.datasets.dataset import Dataset, is_categorical, levels_of, values_of
from fewtab.datasets.user.numbers import may_be_numbers
from fewtab.utils.hashing import lowest, shuffled

SAMPLE_ROWS = 20_000
MIN_ROWS = 20
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|uuid|index|no|nr|number)$)|[a-z]I[dD]$")


def leakage_warnings(dataset: Dataset) -> Iterator[str]:
    """For columns that leak the target, identify rows, or may have the wrong type."""
    rows = shuffled(lowest(np.arange(len(dataset.y)), SAMPLE_ROWS, "leakage"), "order")
    if len(rows) < MIN_ROWS:
        return
    for name, column in dataset.features.items():
        values, categorical = values_of(column)[rows], is_categorical(column)
        if _leaks_target(values, categorical, dataset.y[rows], bool(dataset.target.classes)):
            problem = f"predicts {dataset.target.name} almost perfectly, which suggests leakage"
        elif _is_identifier(str(name), values[np.argsort(rows)], categorical, len(dataset.y)):
            problem = "looks like an identifier"
        elif may_be_numbers(levels_of(column)):
            problem = "is taken for categories, but may be numbers: see --numeric"
        else:
            continue
        yield f"{dataset.name}: the column {name} {problem}. To leave it out, use --drop."


def repeated_rows(dataset: Dataset, upstream: Dataset, shared: Sequence[str]) -> Iterator[str]:
    """Matches in the shared columns, beyond the rate at which upstream rows match each other."""
    if not shared:
        return
    new, old = (
        pd.util.hash_pandas_object(table.features[list(shared)], index=False)
        for table in (dataset, upstream)
    )
    found, expected = new.isin(old), old.duplicated(keep=False).mean()
    if found.mean() > expected + 0.02 + 4 * np.sqrt(expected * (1 - expected) / len(new)):
        yield (
            f"{found.sum():,} of the {len(new):,} rows of {dataset.name} are in {upstream.name} "
            "too, going by the shared columns. Methods that pre-train may have seen test rows."
        )


def _is_identifier(name: str, values: NDArray[Any], categorical: bool, rows: int) -> bool:
    """`values` are in file order."""
    values = values[values >= 0] if categorical else values[~np.isnan(values)]
    if len(values) < MIN_ROWS or len(np.unique(values)) < 0.9 * len(values):
        return False
    if categorical or (values != values.round()).any():
        return categorical
    dense = np.ptp(values) < 1.5 * rows
    return bool(dense or ID_NAME.search(name) or (np.diff(values) > 0).all())


def _leaks_target(values: NDArray[Any], categorical: bool, y: NDArray[Any], classes: bool) -> bool:
    """Whether rows that are neighbours in this column nearly always agree. Rows come shuffled."""

    def gaps(labels: NDArray[Any]) -> NDArray[Any]:
        return np.diff(labels) != 0 if classes else np.diff(labels) ** 2

    order = np.argsort(values, kind="stable")
    near, tied = gaps(y[order]), np.diff(values[order]) == 0
    if tied.mean() > 0.5:
        near = near[tied]
    elif categorical:
        return False
    unavoidable = len(np.unique(y)) - 1 if classes and tied.mean() <= 0.5 else 0
    return bool(near.sum() - unavoidable < 0.02 * len(near) * gaps(y).mean())
