"""Standardises numbers. This avoids pandas, since workers run it for each support set."""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from fewtab.core.table import Rows

#: Standardised values are clipped to this, so that their squares stay finite in float32.
LIMIT = 1e6

R = TypeVar("R", bound=Rows)


@dataclass(frozen=True)
class Scale:
    mean: float
    #: It is 0 for a constant column. Nothing can be learnt from one, so it is standardised to 0.
    deviation: float


def scale_of_values(values: NDArray[np.float64], as_published: bool = False) -> Scale:
    """Find the scale of the values that are not missing.

    With `as_published` a constant column has the deviation 1, as in the papers' preprocessing.
    """
    values = values[~np.isnan(values)]
    if not len(values):
        return Scale(0.0, float(as_published))
    if np.ptp(values) <= (0 if as_published else _rounding(values)):
        return Scale(float(values[0]), float(as_published))
    return Scale(float(values.mean()), float(values.std()))


def standardised(rows: R, scales: list[Scale]) -> R:
    """Standardise raw numbers, given a scale for each column. A missing value becomes the mean."""
    means, deviations = [s.mean for s in scales], [s.deviation or np.inf for s in scales]
    numbers = np.nan_to_num((rows.numbers - means) / deviations, copy=False)
    return replace(rows, numbers=numbers.clip(-LIMIT, LIMIT).astype(np.float32))


def _rounding(values: NDArray[np.float64]) -> float:
    """Return how far rounding errors could spread a constant column, in float64 or float32."""
    size = float(np.abs(values).max())
    if size < 1e-9 and not (np.frexp(values)[0] * 2**10 % 1).any():
        return 2 * size  # the rounding error of a zero has only a few significant bits
    spread = float(np.ptp(values))
    if not 1e-13 * size < spread <= 4e-7 * size or (values == values.round()).all():
        return 1e-13 * size  # large whole numbers, such as timestamps, are exact
    # Float32 has few values in so narrow a range.
    return spread if len(np.unique(values)) <= 8 else 0.0
