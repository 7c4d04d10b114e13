"""Finds columns that identify rows, copy the target, or predict it suspiciously well."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewtab.datasets.dataset import Dataset, is_categorical, values_of
from fewtab.datasets.leaks.names import MEASURE, names_a_period, names_an_identifier, words
from fewtab.utils.hashing import lowest, shuffled

SAMPLE_ROWS = 20_000
MIN_ROWS = 20
#: An identifier has at least this many distinct values per row.
MOSTLY_DISTINCT = 0.9


class Suspect(NamedTuple):
    column: str
    #: A `predictive` column may be legitimate, so it is kept. The other two kinds are left out.
    kind: Literal["identifier", "copy", "predictive"]


def suspects(dataset: Dataset) -> list[Suspect]:
    """Find the columns that a method should not learn from, and those worth a warning."""
    rows = shuffled(lowest(np.arange(len(dataset.y)), SAMPLE_ROWS, "leakage"), "order")
    if len(rows) < MIN_ROWS:
        return []
    # Ignore duplicate rows. They would make an identifier look repeated, and would make any column
    # look predictive of the target.
    repeated = dataset.features.iloc[rows].assign(**{"\0": dataset.y[rows]}).duplicated()
    distinct = rows[~repeated.to_numpy()]
    classes, found = bool(dataset.target.classes), []
    alone = dataset.features.shape[1] == 1
    for key, column in dataset.features.items():
        name, values, categorical = str(key), values_of(column), is_categorical(column)
        if _copies_target(values[rows], categorical, dataset.y[rows], classes):
            found.append(Suspect(name, "copy"))
        elif name not in dataset.dates and _is_identifier(column, distinct, alone):
            found.append(Suspect(name, "identifier"))
        elif len(distinct) >= MIN_ROWS and _predicts_target(
            values[distinct], categorical, dataset.y[distinct], classes
        ):
            found.append(Suspect(name, "predictive"))
    return found


def counts_things(values: NDArray[Any]) -> bool:
    """Say whether these numbers are whole, and fill their range in equal steps as ids do."""
    levels = np.unique(values[~np.isnan(values)])
    if len(levels) < 2 or (levels != levels.round()).any():
        return False
    return bool(np.ptp(levels) / np.diff(levels).min() < 1.5 * len(levels))


def _is_identifier(column: "pd.Series[Any]", rows: NDArray[np.int64], alone: bool) -> bool:
    """Say whether a column is an identifier.

    The order of the rows is ignored, since a file may be sorted by any measurement.
    """
    sample = column.iloc[rows].dropna()
    count, distinct = len(sample), sample.nunique()
    if count < MIN_ROWS or distinct < MOSTLY_DISTINCT * count:
        return False
    if is_categorical(column):
        return True
    if (sample != sample.round()).any():
        return False
    if names_an_identifier(column.name):
        return True
    if alone or MEASURE & {*words(column.name)} or names_a_period(column.name):
        return False
    # A few measurements can all differ by luck, but many whole numbers in a narrow range cannot.
    luck = math.exp(-count / 3) if distinct < count else math.exp(-count / 2)
    return luck < 1e-4 and counts_things(column.to_numpy())


def _copies_target(values: NDArray[Any], categorical: bool, y: NDArray[Any], classes: bool) -> bool:
    """Say whether the column relabels the target one to one, or rescales it."""
    present = values >= 0 if categorical else ~np.isnan(values)
    if _relabels(np.where(present, values, np.inf), y):  # here a missing value is a label too
        return True
    values, y = values[present], y[present]
    if len(y) < max(MIN_ROWS, len(present) / 2):
        return False
    if _relabels(values, y):
        return True
    if categorical or classes or min(len(np.unique(values)), len(np.unique(y))) < MIN_ROWS / 2:
        return False
    # Another unit or a logarithm keeps the target's order exactly, and rounding merges few values.
    if abs(pd.Series(values).rank().corr(pd.Series(y).rank())) < 0.9999:
        return False
    return any((np.diff(v[np.lexsort((v, y))]) >= 0).all() for v in (values, -values))


def _relabels(values: NDArray[Any], y: NDArray[Any]) -> bool:
    """Say whether the values match the labels one to one.

    The labels must repeat, since any two columns of distinct numbers would match.
    """
    ours, theirs = pd.factorize(values)[0], pd.factorize(y)[0]
    return bool(0 < theirs.max() < len(y) / 4 and (ours == theirs).all())


def _predicts_target(
    values: NDArray[Any], categorical: bool, y: NDArray[Any], classes: bool
) -> bool:
    """Say whether rows with neighbouring values in this column nearly always agree on the target.

    The rows must already be shuffled.
    """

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
