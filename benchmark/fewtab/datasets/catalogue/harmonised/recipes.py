"""The form in which a harmonised pair is written, and the conversions that the pairs share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    Values = pd.Series[Any]
else:
    Values = pd.Series


class Columns(NamedTuple):
    """Each field holds the old table's part, and then the new table's.

    A table keeps only the rows for which its target has a value. Text becomes categorical.
    """

    target: tuple[Values, Values]
    shared: dict[str, tuple[Values, Values]]
    own: tuple[pd.DataFrame, pd.DataFrame]
    #: Rows of the new table that are equal in this stay on one side of a split.
    group: Values | None = None


Harmonise = Callable[[pd.DataFrame, pd.DataFrame], Columns]


@dataclass(frozen=True)
class Recipe:
    #: The old and the new table, by their names in `sources.toml`.
    sources: tuple[str, str]
    #: The pairs of one family may share rows, and so count once in a rating.
    family: str
    harmonise: Harmonise


RECIPES: dict[str, Recipe] = {}


def pair(old: str, new: str, family: str) -> Callable[[Harmonise], Harmonise]:
    """Add a pair to the catalogue, under its function's name."""

    def add(harmonise: Harmonise) -> Harmonise:
        RECIPES[harmonise.__name__] = Recipe((old, new), family, harmonise)
        return harmonise

    return add


def only(table: pd.DataFrame, names: str, **made: Values) -> pd.DataFrame:
    """Select the columns whose names are separated by spaces, and add those that are `made`."""
    return table[names.split()].assign(**made)


def is_in(column: Values, *values: object) -> Values:
    """Say `yes` or `no` for each value. A missing value stays missing."""
    return _yes(column.isin(values), column)


def within(column: Values, low: float = -np.inf, high: float = np.inf) -> Values:
    """Say whether each number is in a range that includes its ends, as `is_in` does."""
    return _yes(column.between(low, high), column)


def positive(column: Values) -> Values:
    return _yes(column > 0, column)


def _yes(truth: Values, column: Values) -> Values:
    return truth.map({True: "yes", False: "no"}).where(column.notna())


def bands(column: Values, tops: Sequence[float], labels: Sequence[Any]) -> Values:
    """Put numbers into bands, each of which includes its top.

    >>> bands(pd.Series([12, 13, None]), [12], ["school", "college"]).tolist()
    ['school', 'college', nan]
    """
    found = np.digitize(column, tops, right=True)
    return pd.Series(np.array(labels)[found], column.index).where(column.notna())


def log(column: Values) -> Values:
    """Take logarithms. The result is missing where a number is not above zero."""
    return column.where(column > 0).transform(np.log)


def exp(column: Values) -> Values:
    return column.transform(np.exp)


def z(column: Values) -> Values:
    """Standardise a column within its own table."""
    return (column - column.mean()) / column.std()
