"""The mean of a support sets x seeds table, whose entries are not independent."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

R = TypeVar("R")
C = TypeVar("C")

#: Numbers that differ by less than this share of the largest are equal but for rounding.
ROUNDING = 1e-9
UNBOUNDED = (-math.inf, math.inf)


class Estimate(NamedTuple):
    """A mean whose error follows Student's t distribution.

    Args:
        mean: The mean.
        error: Its standard error; NaN for a single value.
        freedom: The degrees of freedom.

    >>> estimate = Estimate(mean=3.0, error=1.0, freedom=9)
    >>> [round(end, 2) for end in estimate.interval()], round(estimate.p(), 3)
    ([0.74, 5.26], 0.015)
    """

    mean: float
    error: float
    freedom: float

    def interval(
        self, within: tuple[float, float] = UNBOUNDED, level: float = 0.05
    ) -> tuple[float, float]:
        """Give the mean's 95% interval.

        Args:
            within: The lowest and the highest value that the true mean can have. The interval is
                cut off there, which leaves its coverage as it is. It always holds the mean.
            level: How often the interval may miss the true mean. Lower it to allow for other tests.

        Returns:
            Its lower and upper ends.
        """
        half = float(stdtrit(self.freedom, 1 - level / 2)) * self.error
        if math.isnan(half):
            return math.nan, math.nan
        low, high = max(self.mean - half, within[0]), min(self.mean + half, within[1])
        return float(min(low, self.mean)), float(max(high, self.mean))

    def p(self) -> float:
        """Test against a mean of zero.

        Accuracies move in steps, so a few differences can be equal by luck. Where all are equal,
        this is therefore the sign test.

        Returns:
            The two-sided p-value.
        """
        if self.error == 0:
            return 1.0 if self.mean == 0 else float(2.0**-self.freedom)
        return float(2 * stdtr(self.freedom, -abs(self.mean) / self.error))


def crossed(table: NDArray[np.float64]) -> Estimate:
    """Estimate a table's mean, with its rows and columns as crossed random effects.

    With one row or one column this is Student's t.

    Args:
        table: One repeat's scores or paired differences, (support sets, seeds), with no gap.

    Returns:
        The mean, its standard error and the degrees of freedom.

    >>> crossed(np.array([[1.0], [1.0], [1.0], [5.0]]))
    Estimate(mean=2.0, error=1.0, freedom=3)
    """
    if table.size == 1:
        return Estimate(float(table[0, 0]), math.nan, math.nan)
    if np.ptp(table) <= ROUNDING * np.abs(table).max():
        return Estimate(float(table[0, 0]), 0.0, table.size - 1)
    mean, (s, k) = float(table.mean()), table.shape
    if min(s, k) == 1:
        return Estimate(mean, float(table.std(ddof=1)) / table.size**0.5, table.size - 1)
    rows, columns = table.mean(axis=1, keepdims=True), table.mean(axis=0, keepdims=True)
    a, b = k * rows.var(ddof=1), s * columns.var(ddof=1)
    e = np.square(table - rows - columns + mean).sum() / ((s - 1) * (k - 1))
    v = max(a + b - e, a, b)
    degrees_of_freedom = v**2 / (a**2 / (s - 1) + b**2 / (k - 1) + e**2 / ((s - 1) * (k - 1)))
    return Estimate(mean, float(v / (s * k)) ** 0.5, max(float(degrees_of_freedom), min(s, k) - 1))


def complete_block(values: Mapping[tuple[R, C], float]) -> tuple[list[R], list[C], NDArray[Any]]:
    """Drop the emptiest row or column of a table until what is left has no gap."""
    rows = list(dict.fromkeys(row for row, _ in values))
    columns = list(dict.fromkeys(column for _, column in values))
    table = np.array([[values.get((r, c), np.nan) for c in columns] for r in rows], ndmin=2)
    while (gaps := np.isnan(table)).any():
        by_row, by_column = gaps.mean(axis=1), gaps.mean(axis=0)
        if by_row.max() > by_column.max():
            rows.pop(by_row.argmax())
            table = np.delete(table, by_row.argmax(), axis=0)
        else:
            columns.pop(by_column.argmax())
            table = np.delete(table, by_column.argmax(), axis=1)
    return rows, columns, table
