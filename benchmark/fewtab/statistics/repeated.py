"""The mean over repeats, which are not independent as they share one table's rows."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from fewtab.statistics.crossed import Estimate, crossed

#: The share of a table's rows that a repeat scores, where the results do not say.
TEST_FRACTION = 0.2


def over_repeats(means: Sequence[float], test_fractions: Sequence[float]) -> Estimate:
    """Student's t over R repeats, with the variance s² (1/R + 1/(1 − f)² − 1).

    Here s² is the variance of the R means, and f their mean test fraction. The terms after 1/R are
    the sampling error of the table itself, which more repeats do not average out. Nadeau and
    Bengio (2003) have 1/(1 − f) − 1, which allows for shared test rows. The square allows for
    shared training rows too. It was chosen by simulation: see docs/statistics.md.

    Args:
        means: One mean score or mean difference for each of at least two repeats.
        test_fractions: The share of the table's rows that each repeat scores.

    Returns:
        The mean and its standard error, with R − 1 degrees of freedom.

    >>> estimate = over_repeats([1.0, 3.0], [0.5, 0.5])
    >>> estimate.mean, round(estimate.error**2, 9)
    (2.0, 7.0)
    """
    plain = crossed(np.array(means, dtype=float)[:, None])
    shared = 1 / (1 - fmean(test_fractions)) ** 2 - 1
    return plain._replace(error=plain.error * (1 + len(means) * shared) ** 0.5)
