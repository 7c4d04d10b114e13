"""The correction's inputs, centred and scaled by the support set."""

from collections.abc import Callable, Collection

import numpy as np

from fewtab import Rows
from fewtab_methods.carryover.correction import Floats

#: Values bend towards this many deviations, so that an outlier cannot rule a few rows.
BEND = 3.0
#: The unit deviation of our preprocessing counts for this share of a column's variance.
STANDARD_SHARE = 0.02


def scaled(support: Rows, names: Collection[str]) -> Callable[[Rows], Floats]:
    """The named columns as features whose variances sum to about 1."""
    own = support.select(names)
    count = own.numbers.shape[1]
    middle = np.median(own.numbers, axis=0)
    spread = 1.25 * np.abs(own.numbers - middle).mean(axis=0)  # the deviation, were it normal
    spread = np.sqrt((1 - STANDARD_SHARE) * spread**2 + STANDARD_SHARE)

    def bent(table: Rows) -> Floats:
        x = table.one_hot().astype(np.float64)
        x[:, :count] = BEND * np.tanh((x[:, :count] - middle) / spread / BEND)
        return x

    centre, size = bent(own).mean(axis=0), np.sqrt(max(len(own.columns), 1))
    return lambda table: (bent(table.select(names)) - centre) / size
