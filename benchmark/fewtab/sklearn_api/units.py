"""Detecting that `predict` gets a numeric column in other units than `fit` did."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fewtab.datasets.dataset import values_of
from fewtab.protocols.shifts import unlike
from fewtab.protocols.standardising import Scale, scale_of_values

#: Even a single row is taken to be in other units if it is this many deviations from the mean.
FAR = 30
#: Fewer fitted values than these say too little about a column's units.
MIN_VALUES = 8


class Expected(NamedTuple):
    scale: Scale
    #: The range of most fitted absolute values, or None if there were too few to estimate it.
    usual: tuple[float, float] | None

    @classmethod
    def of(cls, column: "pd.Series[Any]", scale: Scale, pretrained: bool) -> "Expected | None":
        """Describe a fitted column, or return None if its units cannot be told."""
        if unlike(column, scale):  # `fit` has warned that it left the scale of pre-training
            scale = scale_of_values(values_of(column))
        sizes = _sizes(column)
        if not scale.deviation or (len(sizes) < MIN_VALUES and not pretrained):
            return None
        usual = float(sizes.quantile(0.05)), float(sizes.quantile(0.95))
        return cls(scale, usual if len(sizes) >= MIN_VALUES else None)

    def rules_out(self, column: "pd.Series[Any]") -> bool:
        """Tell whether these values are in other units. A few outliers are no sign of that."""
        sizes = _sizes(column)
        if sizes.empty or (self.usual and self.usual[0] <= sizes.median() <= self.usual[1]):
            return False
        distances = np.abs(column.dropna() - self.scale.mean) / self.scale.deviation
        return unlike(column, self.scale) or bool((distances > FAR).all())


def _sizes(column: "pd.Series[Any]") -> "pd.Series[float]":
    """Return the absolute values other than zero, which is the same in most units."""
    return column[column != 0].dropna().abs()
