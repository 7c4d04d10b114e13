"""Measures how alike pairs of rows are, compared with two rows drawn at random."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewtab.core.table import Index
from fewtab.datasets.dataset import is_categorical, values_of


class Likeness:
    """Scores pairs of rows in one column: 1 if each pair agrees, and 0 if no more than by chance.

    Numbers are compared by rank, so that outliers do not decide.
    """

    def __init__(self, column: "pd.Series[Any]") -> None:
        self.categorical = is_categorical(column)
        if self.categorical:
            self.values = values_of(column)
            shares = np.bincount(self.values + 1) / len(column)
            self.chance = float(1 - shares @ shares)
        else:
            self.values = column.rank(na_option="top").to_numpy(np.float64)
            self.chance = float(2 * self.values.var())

    def __call__(self, one: Index, other: Index) -> float:
        gaps: NDArray[Any] = self.values[one] - self.values[other]
        return 1 - float(np.mean(gaps != 0 if self.categorical else gaps**2)) / self.chance


def likenesses(frame: pd.DataFrame) -> dict[str, Likeness]:
    """Return a `Likeness` for each column that varies enough for agreement to be informative."""
    found = {}
    for name, column in frame.items():
        if column.value_counts(normalize=True, dropna=False).max() < 0.95:
            found[str(name)] = Likeness(column)
    return found


def noise(pairs: int) -> float:
    """Return a likeness that this many pairs of unrelated rows almost never reach."""
    return float(4.5 / np.sqrt(max(pairs, 1)))
