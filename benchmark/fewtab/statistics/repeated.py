"""The mean over repeats, which are not independent as they share one table's rows."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from fewtab.statistics.crossed import Estimate, crossed

#: The share of a table's rows that a repeat scores, where the results do not say.
TEST_FRACTION = 0.2


def over_repeats(means: Sequence[float], test_fractions: Sequence[float]) -> Estimate:
    """Student's t over repeats, with Nadeau and Bengio's correction for the rows that they share.

    Args:
        means: One mean score or mean difference for each of at least two repeats.
        test_fractions: The share of the table's rows that each repeat scores.

    Returns:
        The mean, with one degree of freedom fewer than there are repeats.
    """
    plain, fraction = crossed(np.array(means, dtype=float)[:, None]), fmean(test_fractions)
    return plain._replace(error=plain.error * (1 + len(means) * fraction / (1 - fraction)) ** 0.5)
