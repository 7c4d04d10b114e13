"""Standardising numbers. It needs no pandas, as a worker does it for each support set."""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from fewtab.core.table import Rows

#: Standardised values stop here, so that their squares stay finite in float32.
LIMIT = 1e6

R = TypeVar("R", bound=Rows)


@dataclass(frozen=True)
class Scale:
    mean: float
    deviation: float


def scale_of_values(values: NDArray[np.float64]) -> Scale:
    """Of those that are not missing."""
    values = values[~np.isnan(values)]
    if not len(values):
        return Scale(0.0, 1.0)
    if values.min() == values.max():  # rounding can give a constant a tiny deviation
        return Scale(float(values[0]), 1.0)
    return Scale(float(values.mean()), float(values.std()))


def standardised(rows: R, scales: list[Scale]) -> R:
    """From rows with raw numbers, and a scale for each column. A missing value becomes the mean."""
    means, deviations = [s.mean for s in scales], [s.deviation for s in scales]
    numbers = np.nan_to_num((rows.numbers - means) / deviations, copy=False)
    return replace(rows, numbers=numbers.clip(-LIMIT, LIMIT).astype(np.float32))
