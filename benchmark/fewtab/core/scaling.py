"""Regression targets between their own units and standard ones."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewtab.core.table import Table


class TargetScale(NamedTuple):
    mean: float = 0.0
    deviation: float = 1.0

    def apply(self, y: NDArray[Any]) -> NDArray[np.float64]:
        return (y.astype(np.float64) - self.mean) / self.deviation

    def undo(self, outputs: NDArray[Any]) -> NDArray[np.float64]:
        return outputs.astype(np.float64) * self.deviation + self.mean


def scale_of(table: Table) -> TargetScale:
    if table.target.classes:
        return TargetScale()
    # A constant has no spread to scale by, so its own size keeps the units right.
    deviation = table.y.std() if table.y.min() < table.y.max() else abs(table.y[0]) or 1.0
    return TargetScale(float(table.y.mean()), float(deviation))
