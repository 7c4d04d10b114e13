"""Finding the column that puts a table's rows in the order of time."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewtab.core.table import Index
from fewtab.datasets.dataset import Dataset, is_categorical
from fewtab.datasets.leaks import names
from fewtab.datasets.leaks.resemblance import Likeness, noise
from fewtab.utils.hashing import shuffled

#: With fewer moments there are too few cut-offs for test, validation and training rows.
FEWEST_MOMENTS = 10
#: The rank correlation with the rows' positions above which a column orders the file.
SORTED = 0.95
#: How alike the targets of neighbours in time must be for time to matter in an unsorted file.
DRIFT = 0.1


def time_column(dataset: Dataset, table: pd.DataFrame, groups: Index) -> str | None:
    """Name the column of `table` that orders the rows, or whose nearby dates share a target."""
    target = Likeness(dataset.labels) if dataset.labels.nunique() > 1 else None
    strengths = {}
    for key, column in table.items():
        name, words = str(key), {*names.words(key)}
        if is_categorical(column) or words & names.BIRTH:
            continue
        is_date = name in dataset.dates or _spells_dates(column, words)
        counted = words - names.IDENTIFIER  # as in `week` or `day_number`
        if not (is_date or (counted and counted <= names.PERIOD | names.MOMENT)):
            continue
        if column.nunique() < FEWEST_MOMENTS or column.isna().mean() > 0.1:
            continue
        in_order = (
            abs(column.dropna().rank().corr(pd.Series(range(len(column)), dtype=float))) > SORTED
        )
        drift = _drift(column.to_numpy(), target, groups) if target and is_date else 0.0
        if in_order or drift:
            strengths[name] = (in_order, is_date, drift)
    return max(strengths, key=strengths.__getitem__, default=None)


def _spells_dates(column: "pd.Series[Any]", words: set[str]) -> bool:
    """Say whether a column that is named as a date holds 20240119, or seconds since 1970."""
    if not words & (names.MOMENT | {"time", "day", "created", "ts"}):
        return False
    ranges = (19000101, 21001231), (3e8, 4e9), (3e11, 4e12)
    return any(column.dropna().between(low, high).all() for low, high in ranges)


def _drift(times: NDArray[np.float64], target: Likeness, groups: Index) -> float:
    """Measure how alike the targets of neighbours in time are. Give 0 where they are not."""
    rows = shuffled(np.flatnonzero(~np.isnan(times)), "times")
    rows = rows[np.argsort(times[rows], kind="stable")]
    apart = groups[rows[:-1]] != groups[rows[1:]]  # the rows of one group are alike in any case
    found = target(rows[:-1][apart], rows[1:][apart]) if apart.any() else 0.0
    independent = min(int(apart.sum()), len(np.unique(groups)))
    return found if found > max(DRIFT, noise(independent)) else 0.0
