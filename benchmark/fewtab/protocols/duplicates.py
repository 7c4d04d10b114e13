"""Rows that are in a table more than once, and tables that are in a plan more than once."""

from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewtab.core.table import Index
from fewtab.datasets.dataset import Dataset, values_of
from fewtab.utils.hashing import digest, shuffled

Hashes = NDArray[np.uint64]

#: The share of test rows with a copy that is worth a warning, beyond the share that chance gives.
MARGIN = 0.02

_first_copies: WeakKeyDictionary[Dataset, Index] = WeakKeyDictionary()


def first_copies(dataset: Dataset) -> Index:
    """For each row, the position of the first row with the same features, (rows,)."""
    if dataset not in _first_copies:
        rows = _row_hashes(_features(dataset))
        _, first, group = np.unique(rows, return_index=True, return_inverse=True)
        _first_copies[dataset] = first[group]
    return _first_copies[dataset]


def leaked_rows(dataset: Dataset, test: Index, seen: Index) -> int:
    """How many test rows have a copy among `seen`, label included. 0 where chance explains it.

    A table of a few coarse columns repeats its rows by nature. So does one whose columns are each
    shuffled, and that is the yardstick.
    """
    columns, positions = [*_features(dataset), dataset.y], np.arange(len(dataset.y))

    def copied(values: Iterable[NDArray[Any]]) -> int:
        rows = _row_hashes(values)
        return int(np.isin(rows[test], rows[seen]).sum())

    if (found := copied(columns)) <= MARGIN * len(test):
        return 0
    expected = copied(c[shuffled(positions, "copies", i)] for i, c in enumerate(columns))
    noise = 3 * np.sqrt(expected * (1 - expected / len(test)))
    return found if found - expected > MARGIN * len(test) + noise else 0


def table_digest(dataset: Dataset) -> str:
    """Equal for tables that differ only in names, or in the order of their rows and columns."""
    rows = _hashed(dataset.y)
    for column in _features(dataset):
        values = _hashed(column)
        rows += pd.util.hash_array(values + values.sum())  # the sum stands for the column's name
    return digest(int(pd.util.hash_array(rows).sum()))


def _features(dataset: Dataset) -> list[NDArray[Any]]:
    return [values_of(column) for _, column in dataset.features.items()]


def _row_hashes(columns: Iterable[NDArray[Any]]) -> Hashes:
    rows = np.zeros(1, np.uint64)
    for column in columns:
        rows = pd.util.hash_array(rows) + _hashed(column)
    return rows


def _hashed(column: NDArray[Any]) -> Hashes:
    values = np.where(np.isnan(column), np.inf, column)  # NaN has many bit patterns
    return pd.util.hash_array(values)
