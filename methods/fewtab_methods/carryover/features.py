"""The correction's inputs, centred and scaled by the support set."""

from collections.abc import Callable, Collection

import numpy as np

from fewtab import Rows
from fewtab_methods.carryover.correction import Floats

#: Values are softly clipped at this many deviations, so that no outlier dominates a support set.
CLIP = 3.0
#: The unit deviation of our preprocessing counts for this share of a column's variance.
STANDARD_SHARE = 0.02


def scaled(support: Rows, names: Collection[str]) -> Callable[[Rows], Floats]:
    """The named columns as features whose variances sum to about 1."""
    selected = support.select(names)
    count = selected.numbers.shape[1]
    median = np.median(selected.numbers, axis=0)
    spread = 1.25 * np.abs(selected.numbers - median).mean(axis=0)  # the deviation, were it normal
    spread = np.sqrt((1 - STANDARD_SHARE) * spread**2 + STANDARD_SHARE)

    def clipped(table: Rows) -> Floats:
        x = table.one_hot().astype(np.float64)
        x[:, :count] = CLIP * np.tanh((x[:, :count] - median) / spread / CLIP)
        return x

    centre, size = clipped(selected).mean(axis=0), np.sqrt(max(len(selected.columns), 1))
    return lambda table: (clipped(table.select(names)) - centre) / size
